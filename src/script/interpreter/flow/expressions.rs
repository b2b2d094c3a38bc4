//! Follows values through expressions and assignments.

use super::heap::{Known, Site, at_least};
use super::{Follower, Influence, Source, Uses};
use crate::script::interpreter::tree::{Assignment, LookupCall, Node, Op};
use crate::script::library::{Effect, Overloads};
use crate::script::syntax::{Binary, Literal};

/// Functions whose result does not give their argument away.
const MASKING: [&str; 4] = ["md5", "sha", "sha1", "sha256"];

fn name_of(part: &Node) -> Option<&str> {
    if let Op::Literal(Literal::Text(name)) = &part.op { Some(name) } else { None }
}

impl Follower<'_> {
    pub(super) fn value(&mut self, node: &Node) -> Known {
        self.steps += 1;
        let value = self.own_value(node);
        if !self.cannot_fail(node) {
            self.may_fail_by(&value);
        }
        value
    }

    /// Reading a place, or copying a field to one of its own type.
    fn cannot_fail(&self, node: &Node) -> bool {
        let Op::Assign(assignment) = &node.op else {
            return matches!(node.op, Op::Literal(_) | Op::Local(_) | Op::Global(_) | Op::Input(..) | Op::Output(..));
        };
        match (&assignment.target.op, assignment.operator, &assignment.value.op) {
            (&Op::Output(output, Some(to)), None, &Op::Input(input, Some(from))) => {
                let (to, from) = (&self.script.outputs[output].1.fields[to], &self.script.inputs[input].0.fields[from]);
                to.nullable && (to.value_type, to.container) == (from.value_type, from.container)
            }
            _ => false,
        }
    }

    pub(super) fn may_fail_by(&mut self, value: &Known) {
        if !self.attempts.is_empty() {
            let mut read = self.heap.all_of(value, Influence::Computed);
            read.extend(self.conditions());
            self.attempts.iter_mut().for_each(|attempt| attempt.extend(&read));
        }
    }

    fn values(&mut self, nodes: &[Node]) -> Vec<Known> {
        nodes.iter().map(|node| self.value(node)).collect()
    }

    fn computed(&self, operands: &[Known]) -> Known {
        Known::of(operands.iter().flat_map(|operand| self.heap.all_of(operand, Influence::Computed)).collect())
    }

    /// The container that this node makes.
    fn made_by(&mut self, node: &Node) -> (usize, Known) {
        self.heap.at(
            Site::Node(std::ptr::from_ref(node).addr(), self.calls.last().map_or(0, |call| call.1)),
            !self.is_in_rows,
        )
    }

    fn record(&mut self, node: &Node, fields: Vec<(&str, Known)>) -> Known {
        let (object, known) = self.made_by(node);
        fields.iter().for_each(|(name, value)| self.heap.put(object, Some(name), value));
        known
    }

    fn own_value(&mut self, node: &Node) -> Known {
        let script = self.script;
        match &node.op {
            Op::Literal(_) => Known::default(),
            Op::Fresh(shape) if shape.is_compound() => self.made_by(node).1,
            Op::Fresh(_) => Known::default(),
            Op::Local(slot) => match self.shared_variable(*slot) {
                Some(cell) => self.heap.part(&cell, None),
                None => self.variables.as_ref().map(|variables| variables.locals[*slot].clone()).unwrap_or_default(),
            },
            Op::Global(slot) => self.global(*slot),
            Op::Entry(entry) => {
                let (object, known) = self.heap.at(Site::Entry(*entry), true);
                self.heap.objects[object].entry = Some(*entry);
                let mut value = self.source(Source::Entry(script.tree.entries[*entry].name.clone()), Influence::Copied);
                value.join(&self.heap.part(&known, None));
                if script.tree.entries[*entry].shape.single().is_none() {
                    value.join(&known);
                }
                value
            }
            Op::Input(input, Some(field)) => {
                self.source(Source::Column(script.column_name((*input, *field))), Influence::Copied)
            }
            Op::Input(input, None) => {
                let fields = script.inputs[*input].0.fields.iter().enumerate();
                let fields = fields
                    .map(|(at, field)| {
                        (
                            field.name.as_str(),
                            self.source(Source::Column(script.column_name((*input, at))), Influence::Copied),
                        )
                    })
                    .collect();
                self.record(node, fields)
            }
            Op::Output(output, Some(field)) if script.outputs[*output].1.fields[*field].container.is_none() => {
                self.output_field(*output, *field)
            }
            Op::Output(output, field) => self.lent_output(*output, *field, node),
            Op::List(_, nodes) => {
                let (object, known) = self.made_by(node);
                self.values(nodes).iter().for_each(|item| self.heap.put(object, None, item));
                known
            }
            Op::Map(pairs) => {
                let (object, known) = self.made_by(node);
                for (key, item) in pairs {
                    let (key_value, item) = (self.value(key), self.value(item));
                    self.heap.put(object, name_of(key), &item.with(&self.heap.all_of(&key_value, Influence::Computed)));
                }
                known
            }
            Op::Index(parts, _) => {
                let (whole, key) = (self.value(&parts[0]), self.value(&parts[1]));
                self.chosen_by(self.heap.part(&whole, name_of(&parts[1])), &key)
            }
            Op::Closure(routine) => {
                let (object, known) = self.made_by(node);
                self.heap.objects[object].routine = Some(*routine);
                known
            }
            Op::Not(operand) | Op::Negate(operand) | Op::IsNull(operand) => {
                let operand = self.value(operand);
                self.computed(&[operand])
            }
            Op::Widen(operand, _) => self.value(operand),
            Op::Binary(operands, operator) => {
                let left = self.value(&operands[0]);
                self.binary(left, *operator, &operands[1], node)
            }
            Op::Choice(parts) => {
                let condition = self.value(&parts[0]);
                let (mut value, other) =
                    self.either(&condition, |this| this.value(&parts[1]), |this| this.value(&parts[2]));
                value.join(&other);
                self.chosen_by(value.raised(Influence::Computed), &condition)
            }
            Op::Assign(assignment) => self.assign(assignment),
            Op::Library(overloads, _, arguments) => self.library(*overloads, arguments, node),
            Op::Routine(routine, arguments) => {
                let arguments = self.values(arguments);
                self.call(*routine, arguments, std::ptr::from_ref(node).addr())
            }
            Op::Invoke(nodes) => {
                let (function, arguments) = (self.value(&nodes[0]), self.values(&nodes[1..]));
                self.invoke(&function, &arguments, node)
            }
            Op::Sequence(sequence, ..) => {
                self.holds_state(|| format!("it uses the sequence `{}`", script.tree.sequences[*sequence].id));
                self.source(Source::Moment, Influence::Computed)
            }
            Op::Lookup(table, call, arguments) => self.lookup(*table, *call, arguments, node),
        }
    }

    fn chosen_by(&self, value: Known, key: &Known) -> Known {
        let steering = self.heap.all_of(key, Influence::Steering);
        if steering.is_empty() { value } else { value.raised(Influence::Computed).with(&steering) }
    }

    fn binary(&mut self, left: Known, operator: Binary, right: &Node, node: &Node) -> Known {
        if matches!(operator, Binary::And | Binary::Or | Binary::IfNull) {
            let (mut value, _) = self.either(&left, |this| this.value(right), |_| Known::default());
            value.join(&left);
            let value = value.raised(Influence::Computed);
            return if operator == Binary::IfNull { self.chosen_by(value, &left) } else { value };
        }
        let operands = [left, self.value(right)];
        // CTL2's `+` on two lists gives one with the items of both.
        let has_lists =
            matches!(operator, Binary::Arithmetic(_)) && operands.iter().all(|operand| !operand.objects.is_empty());
        if has_lists { self.derived(&operands, node) } else { self.computed(&operands) }
    }

    /// A result that may be one of the operands, one of their parts, or a new container of such parts.
    fn derived(&mut self, operands: &[Known], node: &Node) -> Known {
        let (object, mut value) = self.made_by(node);
        for operand in operands {
            let part = self.heap.part(operand, None);
            self.heap.put(object, None, &part);
            value.join(&Known { objects: part.objects, ..Known::default() });
            value.join(&Known { objects: operand.objects.clone(), ..Known::default() });
            value.join(&Known::of(at_least(&part.uses, Influence::Computed).collect()));
        }
        value
    }

    fn shared_variable(&mut self, slot: usize) -> Option<Known> {
        let number = self.script.tree.routines[self.calls.last()?.0].slots[slot];
        self.script.tree.captured.contains(&number).then(|| self.heap.at(Site::Variable(number), !self.is_in_rows).1)
    }

    pub(super) fn set_local(&mut self, slot: usize, value: Known, replaces: bool) {
        match (self.shared_variable(slot), &mut self.variables) {
            (Some(cell), _) if replaces => cell.objects.iter().for_each(|&object| self.heap.put(object, None, &value)),
            (Some(cell), _) => self.change(&cell, None, &value),
            (_, Some(variables)) if replaces || self.attempts.is_empty() => variables.locals[slot] = value,
            (_, Some(variables)) => _ = variables.locals[slot].join(&value),
            _ => {}
        }
    }

    fn global(&mut self, slot: usize) -> Known {
        let value = self.variables.as_ref().map(|variables| variables.globals[slot].clone()).unwrap_or_default();
        if value.is_carried {
            let script = self.script;
            self.holds_state(|| format!("`{}` keeps its value from row to row", script.tree.globals[slot]));
            self.heap.reachable(&value).into_iter().for_each(|object| self.heap.mark_gathering(object));
        }
        Known { is_carried: false, ..value }
    }

    pub(super) fn output_field(&mut self, output: usize, field: usize) -> Known {
        let mut value =
            self.variables.as_ref().map(|variables| variables.outputs[output][field].clone()).unwrap_or_default();
        if let Some(lent) = self.heap.existing(Site::Output(output)) {
            value.join(&self.heap.part(&lent, Some(&self.script.outputs[output].1.fields[field].name)));
        }
        value
    }

    /// An output record, or a container in it, that other code may then read and change.
    fn lent_output(&mut self, output: usize, field: Option<usize>, node: &Node) -> Known {
        let ((object, record), fields) =
            (self.heap.at(Site::Output(output), false), &self.script.outputs[output].1.fields);
        for position in field.map_or(0..fields.len(), |field| field..field + 1) {
            let mut value = self.output_field(output, position);
            if fields[position].container.is_some() {
                value.join(&self.made_by(node).1);
            }
            self.heap.put(object, Some(&fields[position].name), &value);
        }
        field.map_or(record, |field| self.output_field(output, field))
    }

    /// Puts a value into whichever container this is.
    fn change(&mut self, whole: &Known, name: Option<&str>, value: &Known) {
        let choice = whole.uses.iter().filter(|(_, influence, _)| *influence == Influence::Steering);
        let value = &self.chosen_by(value.clone(), &Known::of(choice.copied().collect()));
        for &object in whole.objects.iter() {
            self.heap.put(object, name, value);
            if let Some(entry) = self.heap.objects[object].entry {
                let uses =
                    self.heap.all_of(value, if self.is_in_rows { Influence::Gathered } else { Influence::Copied });
                self.flow.entries.entry(self.script.tree.entries[entry].name.clone()).or_default().extend(uses);
                self.heap.reachable(value).into_iter().for_each(|held| self.heap.objects[held].entry = Some(entry));
            }
            if self.is_in_rows && self.heap.objects[object].is_lasting {
                self.heap.mark_gathering(object);
                self.holds_state(|| "it changes a list, a map or a record that lasts from row to row".to_owned());
            }
        }
    }

    fn assign(&mut self, Assignment { target, operator, value, .. }: &Assignment) -> Known {
        let value = match operator {
            Some(operator) => {
                let old = self.value(target);
                self.binary(old, *operator, value, target)
            }
            None => self.value(value),
        };
        let (value, replaces) = (self.under_conditions(value), self.attempts.is_empty());
        let store = |place: Option<&mut Known>| {
            place.into_iter().for_each(|place| if replaces { place.clone_from(&value) } else { _ = place.join(&value) })
        };
        match &target.op {
            Op::Local(slot) => self.set_local(*slot, value.clone(), false),
            Op::Global(slot) => {
                self.assigned.extend(self.is_in_rows.then_some(*slot));
                store(self.variables.as_mut().map(|variables| &mut variables.globals[*slot]));
            }
            Op::Output(output, Some(field)) => {
                store(self.variables.as_mut().map(|variables| &mut variables.outputs[*output][*field]));
                if let Some(lent) = self.heap.existing(Site::Output(*output)) {
                    self.change(&lent, Some(&self.script.outputs[*output].1.fields[*field].name), &value);
                }
            }
            Op::Entry(entry) => {
                let (object, cell) = self.heap.at(Site::Entry(*entry), true);
                self.heap.objects[object].entry = Some(*entry);
                let name = &self.script.tree.entries[*entry].name;
                self.holds_state(|| format!("it writes `dictionary.{name}`"));
                self.change(&cell, None, &value);
            }
            Op::Index(parts, _) => {
                let (whole, key) = (self.value(&parts[0]), self.value(&parts[1]));
                self.change(
                    &whole,
                    name_of(&parts[1]),
                    &value.clone().with(&self.heap.all_of(&key, Influence::Computed)),
                );
            }
            _ => {}
        }
        value
    }

    fn invoke(&mut self, function: &Known, arguments: &[Known], node: &Node) -> Known {
        let mut result = Known::of((*function.uses).clone());
        for routine in
            function.objects.iter().filter_map(|&object| self.heap.objects[object].routine).collect::<Vec<_>>()
        {
            let call = |this: &mut Self| this.call(routine, arguments.to_vec(), std::ptr::from_ref(node).addr());
            result.join(&self.either(&Known::of((*function.uses).clone()), call, |_| Known::default()).0);
        }
        result
    }

    fn library(&mut self, overloads: Overloads, nodes: &[Node], node: &Node) -> Known {
        let mut arguments = self.values(nodes);
        let is_function = |this: &Self, value: &Known| {
            value.objects.iter().any(|&object| this.heap.objects[object].routine.is_some())
        };
        for function in arguments.clone().iter().filter(|argument| is_function(self, argument)).collect::<Vec<_>>() {
            // It may be given the other arguments, their parts, and its own earlier result.
            let (object, results) = self.made_by(node);
            arguments.push(results);
            self.repeat(|this| {
                let given = this.derived(&arguments, node);
                // Those also decide how often it runs.
                let result = this.steered(&given, |this| this.invoke(function, &vec![given.clone(); 4], node));
                this.heap.put(object, None, &result);
            });
        }
        let effects = [overloads.on_values, overloads.on_data].map(|function| function.map(|function| function.effect));
        let mut value =
            if overloads.on_data.is_some() { self.derived(&arguments, node) } else { self.computed(&arguments) };
        if effects.contains(&Some(Effect::Changes)) {
            let mut new = Known::default();
            for argument in &arguments[1..] {
                new.join(argument);
                new.join(&self.heap.part(argument, None));
            }
            let new = self.under_conditions(new.raised(Influence::Computed));
            self.change(&arguments[0], None, &new);
        }
        let reads_clock = effects.contains(&Some(Effect::ReadsClock)) && nodes.is_empty();
        if effects.contains(&Some(Effect::Draws)) {
            self.holds_state(|| "it draws random values".to_owned());
        } else if reads_clock && !self.is_in_rows {
            self.holds_state(|| "it reads the clock once, before the first row".to_owned());
        }
        if reads_clock || effects.contains(&Some(Effect::Draws)) {
            value.join(&self.source(Source::Moment, Influence::Computed));
        }
        if overloads.on_values.is_some_and(|function| MASKING.contains(&function.name)) {
            value = Known::of(value.uses.iter().map(|&(source, influence, _)| (source, influence, true)).collect());
        }
        value
    }

    fn lookup(&mut self, table: usize, call: LookupCall, arguments: &[Node], node: &Node) -> Known {
        let (lookup, arguments) = (&self.script.tree.lookups[table], self.values(arguments));
        // It holds what is put into the table, and under no field's name, the keys that are sought.
        let (object, own) = self.heap.at(Site::Table(table), false);
        if let LookupCall::Put(stream) = call {
            self.holds_state(|| format!("it fills the lookup table `{}`", lookup.id));
            for (position, field) in lookup.record.fields.iter().enumerate() {
                let value = self.under_conditions(self.heap.part(&arguments[0], Some(&field.name)));
                self.made[stream][position].extend(self.heap.all_of(&value, Influence::Copied));
                self.heap.put(object, Some(&field.name), &value);
            }
            return Known::default();
        }
        let mut key = self.computed(&arguments);
        for &field in &lookup.key {
            key.join(&self.source(Source::Table(table, field), Influence::Computed));
        }
        let steering: Uses = at_least(&key.uses, Influence::Steering).collect();
        self.heap.put(object, Some(""), &Known::of(steering.clone()));
        if call == LookupCall::Count {
            return key;
        }
        let steering = if call == LookupCall::Next { (*self.heap.part(&own, Some("")).uses).clone() } else { steering };
        let field = |this: &mut Self, position: usize, name: &str| {
            let mut value = this.source(Source::Table(table, position), Influence::Copied);
            value.join(&this.heap.part(&own, Some(name)));
            value
        };
        let fields = lookup
            .record
            .fields
            .iter()
            .enumerate()
            .map(|(at, own)| (own.name.as_str(), field(self, at, &own.name)))
            .collect();
        self.record(node, fields).with(&steering)
    }
}
