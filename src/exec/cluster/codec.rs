//! Lineal's operators and functions as bytes, inside DataFusion's protobuf.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::error::{DataFusionError, Result as DataFusionResult};
use datafusion::execution::{FunctionRegistry, TaskContext};
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use datafusion::physical_expr::{LexOrdering, PhysicalExpr, PhysicalSortExpr};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::replace_children_if_necessary;
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec, physical_plan_to_bytes_with_extension_codec,
};
use datafusion_proto::physical_plan::from_proto::parse_physical_expr;
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use datafusion_proto::protobuf::PhysicalExprNode;
use prost::Message;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::edge::{Edge, Task};
use super::outline::outline;
use super::pinned::Pinned;
use super::reader::Reader;
use super::whole::Whole;
use crate::connect::connections::Connections;
use crate::connect::flat::FlatScan;
use crate::connect::ipc;
use crate::error::{Error, Result, Span, locked};
use crate::exec::operators::concatenate::Concatenate;
use crate::exec::operators::interrupt::Watched;
use crate::exec::operators::per_row::PerRow;
use crate::exec::operators::runs::FindRuns;
use crate::exec::operators::sort::StableSort;
use crate::exec::route::Staging;
use crate::job::RunRules;
use crate::operator::{Operator, OperatorExec, Plan};
use crate::planner::STACK_BYTES;
use crate::planner::sql::{Dialect, Exact, Extreme, Fit, Total};
use crate::script::Call;

/// Starts one of our operators. No protobuf message starts so, and so none of Ballista's.
const OURS: u8 = 0;

/// An expression in protobuf.
type Value = Vec<u8>;
/// Whether it is descending, and whether nulls come first.
type SortKey = (Value, bool, bool);

#[derive(Serialize, Deserialize)]
enum Node {
    Compact,
    KeepOrder(Vec<SortKey>),
    Stage(Staging),
    /// The join, over empty inputs.
    Pinned(Vec<u8>, bool),
    Whole(Whole),
    FlatScan(Box<Reader>),
    Fence,
    Runs(Vec<Value>, RunRules),
    StableSort(Vec<SortKey>),
    Concatenate(#[serde(with = "ipc::schema")] SchemaRef),
}

#[derive(Serialize, Deserialize)]
enum Function {
    Script(Call),
    Exact(Exact),
    Fit(#[serde(with = "ipc::schema")] SchemaRef),
    Watched,
}

#[derive(Debug)]
pub(super) struct Codec {
    dialect: Arc<Dialect>,
    /// The scheduler has none.
    connections: Option<Arc<Connections>>,
    ballista: BallistaPhysicalExtensionCodec,
    /// Kept only by the coordinator, to give a worker's error its place.
    spans: Option<Mutex<Vec<Span>>>,
    /// DataFusion buries a codec's error under a dump of the plan.
    refusal: OnceLock<String>,
}

pub(super) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| Error::internal(cause.to_string()))
}

pub(super) fn from_json<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> Result<T> {
    serde_json::from_slice(json.as_ref())
        .map_err(|cause| Error::internal(format!("a bad message in the cluster: {cause}")))
}

impl Codec {
    pub fn new(dialect: Arc<Dialect>, connections: Option<Arc<Connections>>) -> Self {
        Self { dialect, connections, ballista: Default::default(), spans: None, refusal: OnceLock::new() }
    }

    pub fn keeping_spans(self) -> Self {
        Self { spans: Some(Mutex::default()), ..self }
    }

    /// A worker's.
    pub fn of(context: &TaskContext) -> Result<Arc<Self>> {
        context.session_config().get_extension().ok_or_else(|| Error::internal("this process is not a worker"))
    }

    pub fn connections(&self) -> Result<&Connections> {
        self.connections.as_deref().ok_or_else(|| Error::internal("the scheduler reads no files"))
    }

    pub fn into_spans(self) -> Vec<Span> {
        self.spans.unwrap_or_default().into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Why encoding has failed.
    pub fn refusal(&self) -> &str {
        self.refusal.get().map_or("it is too deep, or has a part that DataFusion cannot send", String::as_str)
    }

    /// Fails unless the bytes decode to the same plan. DataFusion's protobuf leaves some things out, and limits depth.
    pub fn encode_checked(&self, plan: &Plan, context: &TaskContext) -> Result<Vec<u8>> {
        // Ballista puts a writer over each stage, and may add a sort and a merge.
        let deeper = (0..3).fold(Arc::clone(plan), |plan, _| Arc::new(CoalescePartitionsExec::new(plan)));
        if outline(&self.decode(&self.encode(&deeper)?, context)?) != outline(&deeper) {
            return Err(self.refuse("DataFusion cannot send it unchanged".to_owned()).into());
        }
        self.encode(plan)
    }

    fn encode(&self, plan: &Plan) -> Result<Vec<u8>> {
        let encode = || physical_plan_to_bytes_with_extension_codec(Arc::clone(plan), self);
        Ok(stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, encode)?.into())
    }

    pub fn decode(&self, bytes: &[u8], context: &TaskContext) -> Result<Plan> {
        let decode = || physical_plan_from_bytes_with_extension_codec(bytes, context, self);
        Ok(stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, decode)?)
    }

    fn refuse(&self, reason: String) -> DataFusionError {
        Error::invalid(self.refusal.get_or_init(|| reason)).into()
    }

    /// A function goes by its name only if that gives a worker the same one.
    fn by_name<F: PartialEq>(&self, function: &F, name: &str, known: DataFusionResult<Arc<F>>) -> DataFusionResult<()> {
        match known {
            Ok(known) if *known == *function => Ok(()),
            _ => Err(self.refuse(format!("its function `{name}` cannot be sent"))),
        }
    }

    fn keep(&self, span: &Span) {
        self.spans.iter().for_each(|spans| locked(spans).push(span.clone()));
    }

    fn value(&self, expr: &Arc<dyn PhysicalExpr>) -> Result<Value> {
        Ok(serialize_physical_expr(expr, self)?.encode_to_vec())
    }

    fn sort_keys(&self, order: &LexOrdering) -> Result<Vec<SortKey>> {
        order.iter().map(|key| Ok((self.value(&key.expr)?, key.options.descending, key.options.nulls_first))).collect()
    }

    fn node(&self, plan: &Plan) -> Result<Option<Node>> {
        fn operator<O: Operator>(plan: &Plan) -> Option<&O> {
            plan.downcast_ref::<OperatorExec<O>>().map(|exec| &*exec.operator)
        }
        Ok(Some(if let Some(edge) = plan.downcast_ref::<Edge>() {
            match &edge.task {
                Task::Compact => Node::Compact,
                Task::KeepOrder(order) => Node::KeepOrder(self.sort_keys(order)?),
                Task::Stage(staging) => Node::Stage(staging.clone()),
                Task::Until(_) => return Ok(None),
            }
        } else if let Some(Pinned { join, is_one_task }) = plan.downcast_ref() {
            let empty = join.children().into_iter().map(|input| Arc::new(EmptyExec::new(input.schema())) as Plan);
            Node::Pinned(self.encode(&replace_children_if_necessary(Arc::clone(join), empty.collect())?)?, *is_one_task)
        } else if let Some(whole) = operator::<Whole>(plan) {
            Node::Whole(whole.clone())
        } else if let Some(scan) = operator::<FlatScan>(plan) {
            scan.table.span.iter().for_each(|span| self.keep(span));
            Node::FlatScan(Box::new(Reader::of(scan).map_err(|reason| self.refuse(reason))?))
        } else if operator::<PerRow>(plan).is_some_and(|per_row| per_row.stages.is_empty()) {
            Node::Fence
        } else if let Some(FindRuns { keys, rules }) = operator(plan) {
            self.keep(&rules.span);
            Node::Runs(keys.iter().map(|key| self.value(key)).collect::<Result<_>>()?, rules.clone())
        } else if let Some(StableSort { keys }) = operator(plan) {
            Node::StableSort(self.sort_keys(keys)?)
        } else if let Some(Concatenate { schema }) = operator(plan) {
            Node::Concatenate(Arc::clone(schema))
        } else {
            return Ok(None);
        }))
    }

    fn plan(&self, node: Node, inputs: Vec<Plan>, context: &TaskContext) -> Result<Plan> {
        let input = || inputs.first().cloned().ok_or_else(|| Error::internal("an operator has lost its input"));
        let value = |bytes: &[u8]| -> Result<_> {
            let message = PhysicalExprNode::decode(bytes).map_err(|cause| Error::internal(cause.to_string()))?;
            Ok(parse_physical_expr(&message, context, &input()?.schema(), self)?)
        };
        let order = |keys: Vec<SortKey>| {
            let key = |(bytes, descending, nulls_first): SortKey| {
                let options = datafusion::arrow::compute::SortOptions { descending, nulls_first };
                Ok(PhysicalSortExpr::new(value(&bytes)?, options))
            };
            LexOrdering::new(keys.into_iter().map(key).collect::<Result<Vec<_>>>()?)
                .ok_or_else(|| Error::internal("a sort has lost its keys"))
        };
        match node {
            Node::Compact => Ok(Edge::over(input()?, Task::Compact)),
            Node::KeepOrder(keys) => Ok(Edge::over(input()?, Task::KeepOrder(order(keys)?))),
            Node::Stage(staging) => Ok(Edge::over(input()?, Task::Stage(staging))),
            Node::Pinned(join, is_one_task) => {
                let join = replace_children_if_necessary(self.decode(&join, context)?, inputs)?;
                Ok(Arc::new(Pinned { join, is_one_task }))
            }
            Node::Whole(whole) => whole.plan(inputs),
            Node::FlatScan(reader) => reader.into_scan(self.connections()?)?.plan(inputs),
            Node::Fence => PerRow::default().plan(inputs),
            Node::Runs(keys, rules) => {
                FindRuns { keys: keys.iter().map(|key| value(key)).collect::<Result<_>>()?, rules }.plan(inputs)
            }
            Node::StableSort(keys) => StableSort { keys: order(keys)? }.plan(inputs),
            Node::Concatenate(schema) => Concatenate { schema }.plan(inputs),
        }
    }
}

/// Why an operator stays with the coordinator.
fn local_because(operator: &str) -> String {
    match operator {
        "Interpret" => "it has an interpreted script".to_owned(),
        "SpoolScan" => "it reads rows that an earlier part of the graph has left here".to_owned(),
        "RemoteScan" => "it reads a database".to_owned(),
        "JsonScan" => "it reads JSON".to_owned(),
        "ArrowScan" => "it reads Arrow files".to_owned(),
        "RecursiveQueryExec" | "WorkTableExec" => "it is recursive".to_owned(),
        other => format!("the workers do not have its operator {other}"),
    }
}

impl PhysicalExtensionCodec for Codec {
    fn try_encode(
        &self,
        plan: Plan,
        out: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> DataFusionResult<()> {
        let Some(node) = self.node(&plan)? else {
            let encoded = self.ballista.try_encode(Arc::clone(&plan), out, converter);
            return encoded.map_err(|_| self.refuse(local_because(plan.name())));
        };
        out.push(OURS);
        out.extend(to_json(&node)?.bytes());
        Ok(())
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Plan],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> DataFusionResult<Plan> {
        match bytes.split_first() {
            Some((&OURS, json)) => Ok(self.plan(from_json(json)?, inputs.to_vec(), context)?),
            _ => self.ballista.try_decode(bytes, inputs, context, converter),
        }
    }

    fn try_encode_udf(&self, function: &ScalarUDF, out: &mut Vec<u8>) -> DataFusionResult<()> {
        let own = function.inner();
        let portable = if let Some(call) = own.downcast_ref::<Call>() {
            self.keep(&call.span);
            Function::Script(call.clone())
        } else if let Some(exact) = own.downcast_ref::<Exact>() {
            Function::Exact(exact.clone())
        } else if let Some(Fit(column)) = own.downcast_ref() {
            Function::Fit(Arc::new(Schema::new(vec![column.clone()])))
        } else if own.is::<Watched>() {
            Function::Watched
        } else {
            return self.by_name(function, function.name(), self.dialect.state().udf(function.name()));
        };
        out.extend(to_json(&portable)?.bytes());
        Ok(())
    }

    fn try_decode_udf(&self, _: &str, bytes: &[u8]) -> DataFusionResult<Arc<ScalarUDF>> {
        Ok(Arc::new(match from_json(bytes)? {
            Function::Script(call) => call.into(),
            Function::Exact(exact) => exact.into(),
            Function::Fit(column) => Fit(column.field(0).clone()).into(),
            Function::Watched => Watched(Arc::default()).into(),
        }))
    }

    fn try_encode_udaf(&self, function: &AggregateUDF, out: &mut Vec<u8>) -> DataFusionResult<()> {
        if function.inner().is::<Extreme>() {
            out.push(OURS);
            return Ok(());
        }
        let checked = function.inner().downcast_ref::<Total>();
        out.extend(checked.map(|_| OURS));
        self.by_name(
            checked.map_or(function, |total| &total.0),
            function.name(),
            self.dialect.state().udaf(function.name()),
        )
    }

    fn try_decode_udaf(&self, name: &str, _: &[u8]) -> DataFusionResult<Arc<AggregateUDF>> {
        Ok(Arc::new(match Extreme::named(name) {
            Some(extreme) => extreme.into(),
            None => Total(self.dialect.state().udaf(name)?).into(),
        }))
    }

    fn try_encode_udwf(&self, function: &WindowUDF, _: &mut Vec<u8>) -> DataFusionResult<()> {
        self.by_name(function, function.name(), self.dialect.state().udwf(function.name()))
    }
}
