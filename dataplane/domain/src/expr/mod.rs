//! CEL expressions, parsed and checked once with the catalog.
//!
//! The interpreter has no cost limit and never mixes kinds of number. So [`prepare`] rewrites each parsed tree to call
//! the functions of [`meter`] and [`numbers`], which supply both.

mod failure;
mod meter;
mod numbers;
mod prepare;
#[cfg(test)]
mod tests;
mod values;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    str::FromStr,
    sync::{Arc, LazyLock},
    thread,
    time::Duration,
};

use serde::Serialize;
use serde_json::Value;
pub use values::{Time, prune};

pub const MAX_SOURCE_BYTES: usize = 4096;
const MAX_NESTING: u16 = 32;
/// The deepest tree that is evaluated on the caller's stack. Unoptimised, each level takes tens of kilobytes.
const MAX_INLINE_DEPTH: usize = if cfg!(debug_assertions) { 8 } else { 24 };

static ENV: LazyLock<Arc<cel::Env>> = LazyLock::new(|| {
    let mut env = cel::Env::stdlib();
    env.add_extension(cel::extensions::strings).expect("the extension's names are new");
    for (name, arity, function) in meter::FUNCTIONS.into_iter().chain(numbers::FUNCTIONS) {
        let arguments = (0..arity).map(|_| cel::common::types::DYN_TYPE).collect();
        env.add_overload(name, name, arguments, function).expect("no CEL name starts with @");
    }
    Arc::new(env)
});

/// A function that only a rewritten tree can call: its name, its number of arguments and its body.
type Internal = (&'static str, usize, cel::common::functions::Function);

/// It may quote the expression, and never the data that the expression saw.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ExprError(pub String);

/// A parsed expression. It is stored as its source.
#[derive(Clone, Debug)]
pub struct Expr(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    source: String,
    tree: cel::IdedExpr,
    outline: Outline,
}

#[derive(Debug, Default)]
struct Outline {
    /// For each path, how often it is used for more than a lookup of a name in it.
    whole_uses: BTreeMap<Path, isize>,
    variables: BTreeSet<String>,
    paths: BTreeSet<Path>,
    /// The paths that it allows to be absent, with `has()`, `.?` or `in`.
    optional: BTreeSet<Path>,
    comparisons: BTreeSet<Comparison>,
    /// For it to be true, one membership of each list must hold.
    needed_memberships: Vec<Vec<Comparison>>,
    depth: usize,
}

/// A variable and the names that are looked up under it, such as `user.attributes['country']`.
pub type Path = Vec<String>;

/// A test of a path against a literal text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Comparison {
    pub path: Path,
    pub text: String,
    /// `text in path`, and not `path == text`.
    pub is_membership: bool,
}

impl Expr {
    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// The variables that it reads from its scope.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.0.outline.variables.iter().map(String::as_str)
    }

    /// The names in its `steps.<name>` and `steps['<name>']`.
    pub fn steps(&self) -> impl Iterator<Item = &str> {
        self.paths().filter(|path| path.len() == 2 && path[0] == "steps").map(|path| path[1].as_str())
    }

    /// Whether it may read steps that it does not name, as `size(steps)` and `steps[context.name]` do.
    pub fn reads_unnamed_steps(&self) -> bool {
        self.whole_paths().any(|path| *path == ["steps"])
    }

    /// The paths whose whole value it may use. It reads nothing outside them.
    pub fn whole_paths(&self) -> impl Iterator<Item = &Path> {
        self.0.outline.whole_uses.iter().filter(|(_, uses)| **uses > 0).map(|(path, _)| path)
    }

    /// Whether it reads `steps.<step>.<field>`.
    pub fn reads(&self, step: &str, field: &str) -> bool {
        self.paths().any(|path| *path == ["steps", step, field])
    }

    /// Every path that it looks up. The shorter paths on the way to one are there too.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.outline.paths.iter()
    }

    /// Whether it tests that `path` is there, or reads it as an optional.
    pub fn allows_absent(&self, path: &[String]) -> bool {
        self.0.outline.optional.contains(path)
    }

    pub fn comparisons(&self) -> impl Iterator<Item = &Comparison> {
        self.0.outline.comparisons.iter()
    }

    /// Lists of texts, as far as its form shows any. It can be true only if `path` holds a text of each list.
    pub fn needed_in(&self, path: &[&str]) -> Vec<Vec<&str>> {
        let lists = self.0.outline.needed_memberships.iter().filter(|tests| tests.iter().all(|test| test.path == path));
        lists.map(|tests| tests.iter().map(|test| test.text.as_str()).collect()).collect()
    }

    /// Refuses a variable that is not among `known`.
    pub fn check_variables(&self, known: &[&str]) -> Result<(), ExprError> {
        self.variables().find(|name| !known.contains(name)).map_or(Ok(()), |name| {
            Err(ExprError(format!("unknown variable `{name}`; an expression here sees {}", known.join(", "))))
        })
    }

    /// Refuses a step that is not among `earlier`.
    pub fn check_steps(&self, earlier: &[&str]) -> Result<(), ExprError> {
        self.steps()
            .find(|name| !earlier.contains(name))
            .map_or(Ok(()), |name| Err(ExprError(format!("`steps.{name}` names no earlier step"))))
    }

    pub fn eval(&self, scope: &Scope) -> Result<Value, ExprError> {
        self.eval_as(scope, |value| value.json().ok())
    }

    /// Its value, if that is one of CEL's durations. One below zero is zero.
    pub fn duration(&self, scope: &Scope) -> Result<Option<Duration>, ExprError> {
        self.eval_as(scope, |value| match value {
            cel::Value::Duration(duration) => Some(Some(duration.to_std().unwrap_or_default())),
            _ => Some(None),
        })
    }

    fn eval_as<T: Send>(&self, scope: &Scope, convert: fn(&cel::Value) -> Option<T>) -> Result<T, ExprError> {
        if self.0.outline.depth > MAX_INLINE_DEPTH {
            on_large_stack(|| self.resolve(scope, convert))
        } else {
            self.resolve(scope, convert)
        }
    }

    fn resolve<T>(&self, scope: &Scope, convert: fn(&cel::Value) -> Option<T>) -> Result<T, ExprError> {
        let resolve = AssertUnwindSafe(|| scope.0.resolve(&self.0.tree));
        let cause = match meter::within_budget(|| catch_unwind(resolve)) {
            Some(Ok(Ok(value))) => match convert(&value) {
                Some(converted) => return Ok(converted),
                None => "its value has no JSON form".to_owned(),
            },
            Some(Ok(Err(error))) => failure::describe(&error, self.source()),
            Some(Err(_panic)) => "a value is out of range".to_owned(),
            None => "it costs too much to evaluate on this data".to_owned(),
        };
        Err(ExprError(format!("`{self}` failed: {cause}")))
    }

    /// Evaluates a rule. Anything but a boolean is an error, which the caller must treat as the safe answer.
    pub fn test(&self, scope: &Scope) -> Result<bool, ExprError> {
        self.eval(scope)?.as_bool().ok_or_else(|| ExprError(format!("`{self}` is neither true nor false")))
    }
}

impl FromStr for Expr {
    type Err = ExprError;

    fn from_str(source: &str) -> Result<Self, ExprError> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(ExprError(format!("an expression may have at most {MAX_SOURCE_BYTES} bytes")));
        }
        on_large_stack(|| {
            let parsed = ENV.parser().max_recursion_depth(MAX_NESTING).parse(source);
            let mut tree = parsed.map_err(|errors| failure::syntax(&errors))?;
            let outline = prepare::prepare(&mut tree)?;
            Ok(Self(Arc::new(Parsed { source: source.to_owned(), tree, outline })))
        })
    }
}

/// The parser and the interpreter both recurse, with larger frames than a worker thread has room for.
fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, ExprError> + Send) -> Result<T, ExprError> {
    thread::scope(|threads| {
        let thread = thread::Builder::new().stack_size(32 << 20).spawn_scoped(threads, work);
        let thread = thread.map_err(|error| ExprError(format!("no thread is free for an expression: {error}")))?;
        thread.join().unwrap_or_else(|_panic| Err(ExprError("not valid CEL".into())))
    })
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.source())
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.source() == other.source()
    }
}

crate::ids::serde_as_text!(Expr);

/// The variables that an expression sees.
pub struct Scope(cel::Context<'static, 'static>);

impl Default for Scope {
    fn default() -> Self {
        Self(cel::Context::with_env(ENV.clone()))
    }
}

impl Scope {
    pub fn with(mut self, name: &str, value: &impl Serialize) -> Self {
        self.set(name, value);
        self
    }

    /// A value that CEL can't hold stays undeclared, so that an expression using it fails.
    pub fn set(&mut self, name: &str, value: &impl Serialize) {
        if let Ok(value) = cel::to_value(value) {
            self.0.add_variable_from_value(name, numbers::signed(value));
        }
    }
}
