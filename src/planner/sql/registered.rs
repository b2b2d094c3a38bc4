//! What an embedding program has given a name.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use datafusion::catalog::TableProvider;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};

use crate::project::TableName;

/// These hide Lineal's own of the same names, so a function that a later release adds breaks no program.
#[derive(Debug, Default)]
pub(crate) struct Registered {
    pub tables: Named<TableName, dyn TableProvider>,
    pub scalars: Named<String, ScalarUDF>,
    pub aggregates: Named<String, AggregateUDF>,
    pub windows: Named<String, WindowUDF>,
}

#[derive(Debug)]
pub(crate) struct Named<K, V: ?Sized>(RwLock<BTreeMap<K, Arc<V>>>);

impl<K, V: ?Sized> Default for Named<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Ord + Clone, V: ?Sized> Named<K, V> {
    pub fn get<Q: Ord + ?Sized>(&self, name: &Q) -> Option<Arc<V>>
    where
        K: Borrow<Q>,
    {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(name).cloned()
    }

    pub fn names(&self) -> Vec<K> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).keys().cloned().collect()
    }

    pub fn put(&self, name: K, value: Arc<V>) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(name, value);
    }

    pub fn remove(&self, name: &K) -> bool {
        self.0.write().unwrap_or_else(PoisonError::into_inner).remove(name).is_some()
    }
}
