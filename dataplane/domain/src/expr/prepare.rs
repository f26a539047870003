//! One walk over a parsed tree: it finds the references, refuses what can never run, and puts the meter in.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators},
};

use super::{Comparison, ExprError, Outline, Path, meter, numbers};

/// Of the tree once its macros are expanded, which bounds the interpreter's recursion.
const MAX_DEPTH: usize = 48;
/// Each `||` multiplies them, and any one of them will do.
const MAX_NEEDED_LISTS: usize = 8;

const TYPES: &str = "bool bytes double int list map null_type optional_type string type uint";
const FUNCTIONS: &str = "bool bytes double duration dyn int matches size string timestamp type uint \
    optional.none optional.of optional.ofNonZeroValue strings.quote";
const METHODS: &str = "charAt contains endsWith format getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear \
    getHours getMilliseconds getMinutes getMonth getSeconds hasValue indexOf join lastIndexOf lowerAscii matches or \
    orValue replace reverse size split startsWith substring trim upperAscii value";
/// The methods whose work or result grows with the receiver times an argument.
const MULTIPLYING: &str = "format indexOf join lastIndexOf replace split";
const LOOKUPS: [&str; 3] = [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT];

fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|item| item == name)
}

pub fn prepare(tree: &mut IdedExpr) -> Result<Outline, ExprError> {
    let mut walk = Walk::default();
    walk.outline.needed_memberships = walk.needed_memberships(tree, 0);
    walk.value(tree)?;
    Ok(walk.outline)
}

#[derive(Default)]
struct Walk {
    outline: Outline,
    /// The variables of the loops around the current node.
    bound: Vec<String>,
    depth: usize,
    /// Of evaluating once each node walked so far.
    cost: u64,
}

impl Walk {
    /// A node whose whole value is used.
    fn value(&mut self, node: &mut IdedExpr) -> Result<(), ExprError> {
        if self.node(node)? {
            wrap(node, meter::READ, None);
        }
        Ok(())
    }

    /// Whether the node is a path into a variable. Only the end of a path is charged for, not what it passes through.
    fn node(&mut self, node: &mut IdedExpr) -> Result<bool, ExprError> {
        self.depth += 1;
        self.outline.depth = self.outline.depth.max(self.depth);
        self.cost += meter::NODE_COST;
        if self.depth > MAX_DEPTH {
            return Err(ExprError(format!("an expression may be at most {MAX_DEPTH} operations deep")));
        }
        self.note_lookup(node);
        self.note_comparison(node);
        let mut is_path = false;
        match &mut node.expr {
            Expr::Ident(name) => is_path = self.variable(name),
            Expr::Select(select) => {
                is_path = self.node(&mut select.operand)? && !select.test;
            }
            Expr::Call(call) => is_path = self.call(call)?,
            Expr::Comprehension(comprehension) => self.comprehension(comprehension)?,
            Expr::List(list) => list.elements.iter_mut().try_for_each(|element| self.value(element))?,
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    let EntryExpr::MapEntry(entry) = &mut entry.expr else { return Err(no_messages()) };
                    self.value(&mut entry.key)?;
                    self.value(&mut entry.value)?;
                }
            }
            Expr::Literal(LiteralValue::String(text)) => self.cost += text.inner().len() as u64,
            Expr::Literal(LiteralValue::Bytes(bytes)) => self.cost += bytes.inner().len() as u64,
            Expr::Literal(_) => {}
            Expr::Struct(_) | Expr::Unspecified => return Err(no_messages()),
        }
        self.depth -= 1;
        Ok(is_path)
    }

    fn variable(&mut self, name: &String) -> bool {
        if !self.bound.contains(name) && !listed(TYPES, name) {
            self.outline.variables.insert(name.clone());
        }
        !is_accumulator(name)
    }

    /// The path that the node spells, if it starts at a variable of the scope.
    fn path(&self, mut node: &IdedExpr) -> Option<Path> {
        let mut path = Vec::new();
        while let Some((operand, name)) = lookup(node) {
            path.push(name.to_owned());
            node = operand;
        }
        let Expr::Ident(variable) = &node.expr else { return None };
        path.push(variable.clone());
        path.reverse();
        (!self.bound.contains(variable)).then_some(path)
    }

    fn note_lookup(&mut self, node: &IdedExpr) {
        let Some(path) = self.path(node) else { return };
        *self.outline.whole_uses.entry(path.clone()).or_default() += 1;
        let [operand @ .., _] = path.as_slice() else { return };
        if operand.is_empty() {
            return;
        }
        // The operand is walked next, and is only passed through.
        *self.outline.whole_uses.entry(operand.to_vec()).or_default() -= 1;
        let is_optional = match &node.expr {
            Expr::Select(select) => select.test,
            Expr::Call(call) => call.func_name != operators::INDEX,
            _ => false,
        };
        if is_optional {
            self.outline.optional.insert(path.clone());
        }
        self.outline.paths.insert(path);
    }

    fn note_comparison(&mut self, node: &IdedExpr) {
        let Expr::Call(CallExpr { func_name, args, .. }) = &node.expr else { return };
        let [left, right] = args.as_slice() else { return };
        match (func_name.as_str(), &right.expr) {
            (operators::EQUALS | operators::NOT_EQUALS, _) => {
                self.compare(left, right, false);
                self.compare(right, left, false);
            }
            (operators::IN, Expr::List(list)) => list.elements.iter().for_each(|item| self.compare(left, item, false)),
            (operators::IN, _) => self.compare(right, left, true),
            _ => {}
        }
    }

    fn compare(&mut self, subject: &IdedExpr, literal: &IdedExpr, is_membership: bool) {
        let Some((path, text)) = self.path(subject).zip(literal_text(literal)) else { return };
        if is_membership {
            self.outline.optional.insert(path.iter().cloned().chain([text.to_owned()]).collect());
        }
        self.outline.comparisons.insert(Comparison { path, text: text.to_owned(), is_membership });
    }

    /// Lists of tests of the form `text in path`. Whenever the node is true, one test of each list holds.
    fn needed_memberships(&self, node: &IdedExpr, depth: usize) -> Vec<Vec<Comparison>> {
        let Expr::Call(CallExpr { func_name, args, .. }) = &node.expr else { return Vec::new() };
        let ([left, right], ..MAX_DEPTH) = (args.as_slice(), depth) else { return Vec::new() };
        let both = || [left, right].map(|operand| self.needed_memberships(operand, depth + 1));
        match (func_name.as_str(), literal_text(left).zip(self.path(right))) {
            (operators::LOGICAL_AND, _) => both().concat(),
            (operators::LOGICAL_OR, _) => {
                let [left, right] = both();
                let pairs = left.iter().flat_map(|one| right.iter().map(move |other| [&one[..], other].concat()));
                pairs.take(MAX_NEEDED_LISTS).collect()
            }
            (operators::IN, Some((text, path))) => {
                vec![vec![Comparison { path, text: text.to_owned(), is_membership: true }]]
            }
            _ => Vec::new(),
        }
    }

    fn call(&mut self, call: &mut CallExpr) -> Result<bool, ExprError> {
        if let [operand, key] = call.args.as_mut_slice()
            && LOOKUPS.contains(&call.func_name.as_str())
        {
            self.value(key)?;
            if call.func_name == operators::INDEX {
                return self.node(operand);
            }
            // An optional lookup copies what it finds, even in the middle of a path.
            self.value(operand)?;
            return Ok(false);
        }
        check_function(call)?;
        call.args.iter_mut().chain(call.target.as_deref_mut()).try_for_each(|operand| self.value(operand))?;
        rewrite(call)?;
        Ok(false)
    }

    fn comprehension(&mut self, comprehension: &mut ComprehensionExpr) -> Result<(), ExprError> {
        self.value(&mut comprehension.iter_range)?;
        self.value(&mut comprehension.accu_init)?;
        let (outer, cost_before) = (self.bound.len(), self.cost);
        self.bound.extend([comprehension.accu_var.clone(), comprehension.iter_var.clone()]);
        self.value(&mut comprehension.loop_cond)?;
        self.value(&mut comprehension.loop_step)?;
        let round = LiteralValue::Int((self.cost - cost_before).cast_signed().into());
        wrap(&mut comprehension.iter_range, meter::LOOP, Some(Expr::Literal(round)));
        self.value(&mut comprehension.result)?;
        self.bound.truncate(outer);
        Ok(())
    }
}

fn check_function(call: &mut CallExpr) -> Result<(), ExprError> {
    // `optional.of(x)` parses as a method of a variable `optional`.
    if let Some(IdedExpr { expr: Expr::Ident(namespace), .. }) = call.target.as_deref() {
        let qualified = format!("{namespace}.{}", call.func_name);
        if listed(FUNCTIONS, &qualified) {
            (call.func_name, call.target) = (qualified, None);
        }
    }
    let name = &call.func_name;
    let is_operator = name.starts_with(['@', '!', '-']) || (name.starts_with('_') && name.contains(is_symbol));
    match (call.target.is_some(), listed(METHODS, name), listed(FUNCTIONS, name) || is_operator) {
        (true, true, _) | (false, _, true) => Ok(()),
        (false, true, _) => Err(ExprError(format!("`{name}` is a method: write `value.{name}(...)`"))),
        (true, _, true) => Err(ExprError(format!("`{name}` is not a method: write `{name}(value)`"))),
        _ => Err(ExprError(format!("unknown function `{name}`"))),
    }
}

fn is_symbol(character: char) -> bool {
    character != '_' && character.is_ascii_punctuation()
}

fn rewrite(call: &mut CallExpr) -> Result<(), ExprError> {
    // The interpreter appends in place only while a macro's step keeps its shape.
    let accumulates =
        matches!(call.args.first(), Some(IdedExpr { expr: Expr::Ident(name), .. }) if is_accumulator(name));
    if let Some(function) = numbers::replacement(&call.func_name).filter(|_| !accumulates) {
        function.clone_into(&mut call.func_name);
    } else if call.func_name == "matches" {
        call.args.splice(..0, call.target.take().map(|target| *target));
        let [_, pattern] = call.args.as_slice() else {
            return Err(ExprError("`matches` takes a text and a pattern".into()));
        };
        if let Some(Err(error)) = literal_text(pattern).map(meter::compile_regex) {
            return Err(ExprError(format!("the pattern of `matches` is not valid: {error}")));
        }
        meter::MATCHES.clone_into(&mut call.func_name);
    } else if let Some(target) = call.target.as_deref_mut().filter(|_| listed(MULTIPLYING, &call.func_name)) {
        wrap(target, meter::PRODUCT, None);
        for argument in &mut call.args {
            wrap(argument, meter::FACTOR, None);
        }
    }
    Ok(())
}

fn is_accumulator(name: &str) -> bool {
    name == "@result"
}

/// The operand and the name of `operand.name` or `operand['name']`.
fn lookup(node: &IdedExpr) -> Option<(&IdedExpr, &str)> {
    match &node.expr {
        Expr::Select(select) => Some((&select.operand, &select.field)),
        Expr::Call(call) if LOOKUPS.contains(&call.func_name.as_str()) => {
            Some((call.args.first()?, literal_text(call.args.get(1)?)?))
        }
        _ => None,
    }
}

fn literal_text(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// Replaces `node` with `function(node, extra)`.
fn wrap(node: &mut IdedExpr, function: &str, extra: Option<Expr>) {
    let args = [std::mem::take(&mut node.expr)].into_iter().chain(extra).map(|expr| IdedExpr { id: 0, expr }).collect();
    node.expr = Expr::Call(CallExpr { func_name: function.to_owned(), target: None, args });
}

fn no_messages() -> ExprError {
    ExprError("there are no message types here: write a map, such as {'name': value}".into())
}
