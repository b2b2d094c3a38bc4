//! A trace as a list of edges.

use std::collections::BTreeSet;

use super::{Role, Trace};

pub(crate) struct Flow {
    /// An input, and its column unless only its rows count. `None` for a constant.
    pub source: Option<(usize, Option<usize>)>,
    /// `None` if the source steers the whole result.
    pub target: Option<usize>,
    pub role: Role,
    pub is_masked: bool,
}

impl Trace {
    /// Every column is the target of at least one, and every input that counts is the source of at least one.
    pub(crate) fn flows(&self) -> Vec<Flow> {
        let (mut flows, mut unseen) = (Vec::new(), self.rows.counted.clone());
        let targets = self
            .columns
            .iter()
            .enumerate()
            .map(|(position, column)| (Some(position), column))
            .chain([(None, &self.rows)]);
        for (target, origin) in targets {
            let start = flows.len();
            for link in &origin.links {
                flows.push(Flow {
                    source: Some((link.input, Some(link.column))),
                    target,
                    role: link.role,
                    is_masked: link.is_masked,
                });
                if link.role != Role::Check {
                    unseen.remove(&link.input);
                }
            }
            let counted = match target {
                None => unseen.clone(),
                Some(_) if origin.links.is_empty() => origin.counted.clone(),
                Some(_) => BTreeSet::new(),
            };
            unseen.retain(|input| !counted.contains(input));
            flows.extend(counted.into_iter().map(|input| Flow {
                source: Some((input, None)),
                target,
                role: Role::Rows,
                is_masked: false,
            }));
            if flows.len() == start && target.is_some() {
                flows.push(Flow { source: None, target, role: Role::Rows, is_masked: false });
            }
        }
        flows
    }
}
