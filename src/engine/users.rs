//! Who may use the project over the network.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringViewArray};

use super::sql::texts;
use super::{Engine, Rows};
use crate::access::Caller;
use crate::error::Result;
use crate::exec::Environment;
use crate::storage::Users;

impl Engine {
    /// The users of the project's servers. They do not bind this engine, which is the owner's.
    pub fn users(&self) -> Users {
        Users(self.0.catalog.clone())
    }

    /// Only its SQL is held to the caller's rights.
    pub(crate) fn for_caller(&self, caller: Caller) -> Self {
        Self(Arc::new(Environment { caller: Some(caller), ..Environment::clone(&self.0) }))
    }
}

impl Users {
    /// `name`, `role`, `grants`, `has_password` and `keys`, which holds the id of each.
    pub fn list(&self) -> Result<Rows> {
        let users = self.all()?;
        let columns: [(_, ArrayRef); 5] = [
            ("name", texts(users.iter().map(|user| &user.name))),
            ("role", texts(users.iter().map(|user| &user.role))),
            ("grants", Arc::new(users.iter().map(|user| user.grants.as_ref()).collect::<StringViewArray>())),
            ("has_password", Arc::new(users.iter().map(|user| user.has_password).collect::<BooleanArray>())),
            ("keys", Arc::new(users.iter().map(|user| user.keys.as_ref()).collect::<StringViewArray>())),
        ];
        Ok(Rows::of(RecordBatch::try_from_iter(columns)?))
    }
}
