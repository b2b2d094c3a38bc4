//! `name`, `+name`, `name+` and `tag:x`.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Node, Transforms};
use crate::error::{Error, Result};

impl Transforms {
    /// For each transform, whether any of the selectors chooses it. No selector chooses all.
    pub fn select(&self, selectors: &[&str]) -> Result<Vec<bool>> {
        let mut chosen = vec![selectors.is_empty(); self.nodes.len()];
        for selector in selectors {
            let named = self.named(selector.trim_matches('+'))?;
            let upstream = selector.starts_with('+').then(|| self.with_upstream(named.clone()));
            let downstream = selector.ends_with('+').then(|| self.with_downstream(named.clone()));
            for found in [Some(named), upstream, downstream].into_iter().flatten() {
                chosen.iter_mut().zip(found).for_each(|(chosen, found)| *chosen |= found);
            }
        }
        Ok(chosen)
    }

    pub fn with_upstream(&self, mut chosen: Vec<bool>) -> Vec<bool> {
        for (index, node) in self.nodes.iter().enumerate().rev() {
            node.after.iter().for_each(|&earlier| chosen[earlier] |= chosen[index]);
        }
        chosen
    }

    fn with_downstream(&self, mut chosen: Vec<bool>) -> Vec<bool> {
        for (index, node) in self.nodes.iter().enumerate() {
            chosen[index] |= node.after.iter().any(|&earlier| chosen[earlier]);
        }
        chosen
    }

    /// By a tag, a name, the table, or the path of the file or of a folder above it.
    fn named(&self, name: &str) -> Result<Vec<bool>> {
        let matching = |matches: &dyn Fn(&Node) -> bool| {
            Some(self.nodes.iter().map(matches).collect()).filter(|found: &Vec<bool>| found.contains(&true))
        };
        if let Some(tag) = name.strip_prefix("tag:") {
            let known: BTreeSet<&String> = self.nodes.iter().flat_map(tags).collect();
            let unknown = || Error::invalid(format!("no transform has the tag `{tag}`")).suggesting(tag, known);
            return matching(&|node| tags(node).iter().any(|own| own.to_lowercase() == tag.to_lowercase()))
                .ok_or_else(unknown);
        }
        let (lower, path) = (name.to_lowercase(), Path::new(name).canonicalize().ok());
        let by_path =
            |node: &Node| node.path.ends_with(name) || path.as_ref().is_some_and(|path| node.path.starts_with(path));
        let found = matching(&|node| node.name.to_lowercase() == lower)
            .or_else(|| matching(&|node| node.target.to_string().to_lowercase() == lower))
            .or_else(|| matching(&by_path).filter(|_| !name.is_empty()));
        found.ok_or_else(|| {
            Error::invalid(format!(
                "there is no file `{name}`, and no graph, model, pipeline or transform of that name"
            ))
            .suggesting(name, self.nodes.iter().map(|node| &node.name))
        })
    }
}

fn tags(node: &Node) -> &[String] {
    node.transform.as_ref().map_or(&[], |transform| &transform.header.tags)
}
