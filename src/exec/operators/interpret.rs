//! Runs the logical node `Interpret`. Each machine has a thread, since a script cannot pause in the middle of a row. The
//! batches go round the machines, and their results are taken in the same order.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, mpsc};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_expr::EquivalenceProperties;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc::{Receiver, Sender};

use crate::error::{Error, ErrorKind, Result};
use crate::operator::{self, Batches, Monitor, Operator, Plan, Threads, compact, weight};
use crate::planner::STACK_BYTES;
use crate::script::{Channel, Script, Table, World};

/// Of a generator's.
const BATCH_ROWS: u64 = 4096;
/// What a lookup table's index takes for each row, about.
const INDEX_BYTES: usize = 128;
/// The most lines that one node prints. They are held until the step ends.
const MAX_PRINTED: usize = 1000;

#[derive(Clone)]
pub(super) struct Interpreter {
    pub name: String,
    pub script: Arc<Script>,
}

impl fmt::Debug for Interpreter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Display for Interpreter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Operator for Interpreter {
    const NAME: &'static str = "Interpret";

    fn output(&self, inputs: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(EquivalenceProperties::new(self.script.schema(&inputs[0].schema())?))
    }

    fn open(self: Arc<Self>, inputs: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        let inputs = inputs.to_vec();
        let next = |mut crew: Crew| async move { Ok(crew.next_batch().await?.map(|batch| (batch, crew))) };
        Ok(stream::once(async move {
            Crew::gather(self, &inputs, &context).await.map(|crew| stream::try_unfold(crew, next))
        })
        .try_flatten()
        .boxed())
    }
}

enum Message {
    Rows(RecordBatch),
    Line(String),
    /// The batch that it was given is done.
    Done,
    Ended(Result<()>),
}

struct Worker {
    /// `None` is the end of the input.
    batches: mpsc::Sender<Option<RecordBatch>>,
    messages: Receiver<Message>,
}

/// Dropping it stops the machines.
struct Crew {
    node: Arc<Interpreter>,
    world: Arc<World>,
    monitor: Arc<Monitor>,
    /// `None` after its end.
    input: Option<Batches>,
    workers: Vec<Worker>,
    most_workers: usize,
    /// For each batch that is under way, its worker.
    waiting: VecDeque<usize>,
    given: usize,
    printed: usize,
    _tables: MemoryReservation,
}

impl Crew {
    async fn gather(node: Arc<Interpreter>, inputs: &[Plan], context: &Arc<TaskContext>) -> Result<Self> {
        let (reservation, mut tables) =
            (MemoryConsumer::new(format!("the lookup tables of {node}")).register(context.memory_pool()), Vec::new());
        for (lookup, plan) in node.script.lookups().iter().zip(&inputs[1..]) {
            let hold = |batch: Result<RecordBatch>| {
                let batch = compact(batch?)?;
                reservation.try_grow(weight(&batch) + batch.num_rows() * INDEX_BYTES)?;
                Ok::<_, Error>(batch)
            };
            tables.push(Table::new(lookup, operator::open(plan, context)?.map(hold).try_collect().await?));
        }
        let input = match node.script.generated_rows() {
            Some(count) => empty_rows(count.unwrap_or(u64::MAX)),
            None => operator::open(&inputs[0], context)?,
        };
        Ok(Self {
            world: Arc::new(World { tables, shared: context.session_config().get_extension().unwrap_or_default() }),
            monitor: Monitor::of(context),
            input: Some(input),
            workers: Vec::new(),
            most_workers: if node.script.state().is_some() { 1 } else { Threads::of(context).0 },
            waiting: VecDeque::new(),
            given: 0,
            printed: 0,
            _tables: reservation,
            node,
        })
    }

    async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            while self.waiting.len() < 2 * self.most_workers
                && let Some(input) = &mut self.input
            {
                let batch = input.try_next().await?;
                self.input.take_if(|_| batch.is_none());
                self.hand_out(batch)?;
            }
            let Some(&worker) = self.waiting.front() else { return Ok(None) };
            match self.workers[worker].messages.recv().await {
                Some(Message::Rows(batch)) => return Ok(Some(batch)),
                Some(Message::Line(line)) => self.print(&line),
                Some(Message::Done) => drop(self.waiting.pop_front()),
                Some(Message::Ended(outcome)) => return outcome.map(|()| None),
                None => return Err(Error::internal(format!("the script of `{}` has ended early", self.node))),
            }
        }
    }

    /// The first machine also ends the run, so `postExecute` is called once.
    fn hand_out(&mut self, batch: Option<RecordBatch>) -> Result<()> {
        let worker = if batch.is_some() { self.given % self.most_workers } else { 0 };
        if worker == self.workers.len() {
            let ((batches, from_crew), (to_crew, messages)) = (mpsc::channel(), tokio::sync::mpsc::channel(4));
            let (node, world) = (Arc::clone(&self.node), Arc::clone(&self.world));
            let mut ends = Ends { from_crew, to_crew, is_busy: false, is_first: worker == 0 };
            let work = move || {
                let outcome = node.script.run(&world, &mut ends);
                ends.tell(Message::Ended(outcome)).ok();
            };
            let started = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
            started.map_err(|cause| {
                Error::new(ErrorKind::Resources, format!("cannot start a thread for `{}`: {cause}", self.node))
            })?;
            self.workers.push(Worker { batches, messages });
        }
        self.given += 1;
        self.waiting.push_back(worker);
        // A machine that takes no more has ended, and its last message tells why.
        self.workers[worker].batches.send(batch).ok();
        Ok(())
    }

    fn print(&mut self, line: &str) {
        self.printed += 1;
        match self.printed {
            ..=MAX_PRINTED => self.monitor.observed().printed.push(format!(
                "{}: {}",
                self.node,
                &line[..line.floor_char_boundary(10_000)]
            )),
            count if count == MAX_PRINTED + 1 => {
                self.monitor.warn(format!("{}: only the first {MAX_PRINTED} lines that it prints are shown", self.node))
            }
            _ => {}
        }
    }
}

fn empty_rows(count: u64) -> Batches {
    let batch = move |start: u64| {
        operator::batch_of(&Arc::new(Schema::empty()), Vec::new(), BATCH_ROWS.min(count - start) as usize)
    };
    stream::iter((0..count).step_by(BATCH_ROWS as usize).map(batch)).boxed()
}

/// A machine's ends of the two channels.
struct Ends {
    from_crew: mpsc::Receiver<Option<RecordBatch>>,
    to_crew: Sender<Message>,
    is_busy: bool,
    is_first: bool,
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "cancelled")
}

impl Ends {
    fn tell(&self, message: Message) -> Result<()> {
        self.to_crew.blocking_send(message).map_err(|_| cancelled())
    }
}

impl Channel for Ends {
    fn receive(&mut self) -> Result<Option<RecordBatch>> {
        if std::mem::replace(&mut self.is_busy, true) {
            self.tell(Message::Done)?;
        }
        self.from_crew.recv().map_err(|_| cancelled())
    }

    fn send(&mut self, batch: RecordBatch) -> Result<()> {
        self.tell(Message::Rows(batch))
    }

    /// Every machine sets itself up, but only the first is heard doing so.
    fn log(&mut self, line: String) {
        if self.is_first || self.is_busy {
            self.tell(Message::Line(line)).ok();
        }
    }

    fn check_wanted(&self) -> Result<()> {
        if self.to_crew.is_closed() { Err(cancelled()) } else { Ok(()) }
    }
}
