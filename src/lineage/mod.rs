//! What the plans say about where values come from.

mod cursor;
mod steadiness;

pub(crate) use cursor::cursor_warning;
pub(crate) use steadiness::{Steadiness, steadiness};
