//! Keeps the history of a running pipeline current. It writes in batches, since each write waits for the disk.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use crate::error::{Result, locked};
use crate::exec::StepReport;
use crate::storage::{Catalog, StepNews};

pub(super) struct Journal {
    catalog: Catalog,
    run: i64,
    unwritten: Mutex<Unwritten>,
}

#[derive(Default)]
struct Unwritten {
    news: BTreeMap<usize, StepNews>,
    ended: Vec<(usize, StepReport)>,
}

impl Journal {
    pub fn new(catalog: &Catalog, run: i64) -> Self {
        Self { catalog: catalog.clone(), run, unwritten: Mutex::default() }
    }

    fn unwritten(&self) -> MutexGuard<'_, Unwritten> {
        locked(&self.unwritten)
    }

    pub fn note(&self, position: usize, news: &StepNews, end: Option<&StepReport>) {
        let mut unwritten = self.unwritten();
        unwritten.news.insert(position, news.clone());
        unwritten.ended.extend(end.map(|report| (position, report.clone())));
    }

    pub async fn write(&self) -> Result<()> {
        let Unwritten { news, ended } = std::mem::take(&mut *self.unwritten());
        if news.is_empty() {
            return Ok(());
        }
        let (catalog, run) = (self.catalog.clone(), self.run);
        let write = move || {
            let records: Vec<_> = ended.iter().map(|(position, report)| report.record(*position)).collect();
            catalog.update_steps(run, &Vec::from_iter(news), &records)
        };
        tokio::task::spawn_blocking(write).await?
    }
}
