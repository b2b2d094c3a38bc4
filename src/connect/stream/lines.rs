//! Lines as a file gave them. They become events only where a flow needs that.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::{Content, Event};

const EVENTS_OF_AN_OWNER: usize = 128;

pub(crate) struct Block {
    pub path: Arc<str>,
    pub bytes: Bytes,
    /// Those that are not blank.
    pub lines: Vec<Line>,
}

pub(crate) struct Line {
    /// In the block.
    pub body: Range<usize>,
    pub number: i64,
    /// In the file, the byte after its line break.
    pub end: u64,
}

impl Block {
    pub fn body(&self, line: &Line) -> &[u8] {
        &self.bytes[line.body.clone()]
    }

    pub fn events(&self, lines: &[Line]) -> Vec<Arc<Event>> {
        let mut events = Vec::with_capacity(lines.len());
        for lines in lines.chunks(EVENTS_OF_AN_OWNER) {
            // Threads would contend for one count of references to the whole block.
            let owner = Bytes::from_owner(self.bytes.clone());
            events.extend(lines.iter().map(|line| {
                let content = Content { body: Some(owner.slice(line.body.clone())), ..Content::default() };
                let topic = Arc::clone(&self.path);
                Arc::new(Event { topic, partition: 0, offset: line.number, timestamp: None, end: line.end, content })
            }));
        }
        events
    }
}
