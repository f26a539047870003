use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;

fn scope() -> Scope {
    let data = json!({"n": 3, "price": 2.5, "huge": u64::MAX, "token": "hunter2", "tags": ["a", "b"]});
    Scope::default().with("d", &data).with("many", &vec![1; 2000]).with("long", &"a".repeat(100_000))
}

fn eval(source: &str) -> Result<Value, ExprError> {
    source.parse::<Expr>()?.eval(&scope())
}

#[test]
fn numbers_of_every_kind_compare_and_combine() {
    for (source, expected) in [
        ("d.n + 1", json!(4)),
        ("d.n - 5", json!(-2)),
        ("-d.n", json!(-3)),
        ("d.n * d.price", json!(7.5)),
        ("d.n / 2", json!(1)),
        ("d.n / 2.0", json!(1.5)),
        ("d.n % 2u", json!(1)),
        ("d.huge - 1", json!(u64::MAX - 1)),
        ("d.price > 2 && d.n < 3.5 && d.n == 3.0 && d.huge > d.n && d.n in [3]", json!(true)),
    ] {
        assert_eq!(eval(source), Ok(expected), "{source}");
    }
}

#[test]
fn macros_strings_times_and_optionals_work_under_the_meter() {
    for (source, expected) in [
        ("d.tags.map(t, t + '!').filter(t, t != 'a!')", json!(["b!"])),
        ("d.tags.exists_one(t, t == 'a') && d.tags.all(t, size(t) == 1) && !has(d.gone)", json!(true)),
        ("many.map(x, x * 2).filter(x, x > 1).size()", json!(2000)),
        ("d.tags.join('-').replace('-', '+').upperAscii().split('+')[1]", json!("B")),
        ("d.?gone.orValue('none') + d.?token.optMap(t, t.charAt(0)).value()", json!("noneh")),
        ("optional.of(1).hasValue() && d.token.matches('^h.*2$') && type(d.n) == int", json!(true)),
        ("'%.2f'.format([d.price])", json!("2.50")),
        ("(timestamp('2027-01-03T00:00:00Z') - timestamp('2027-01-01T00:00:00Z')).getHours()", json!(48)),
    ] {
        assert_eq!(eval(source), Ok(expected), "{source}");
    }
}

#[test]
fn references_leave_out_loop_variables_and_types() {
    let source = "steps.a.list.all(x, type(x) == int && x > context.n) && has(steps.b) && steps['c-d'].ok";
    let expr: Expr = source.parse().unwrap();
    assert_eq!(expr.variables().collect::<Vec<_>>(), ["context", "steps"]);
    assert_eq!(expr.steps().collect::<Vec<_>>(), ["a", "b", "c-d"]);
    assert!(expr.reads("a", "list") && expr.reads("c-d", "ok") && !expr.reads("a", "ok"));
    assert!(expr.check_variables(&["steps"]).unwrap_err().0.contains("`context`"));
    assert!(expr.check_steps(&["a", "c-d"]).unwrap_err().0.contains("`steps.b`"));
}

#[test]
fn what_can_never_run_is_refused_when_parsed() {
    for (source, cause) in [
        ("frobnicate(1)", "unknown function `frobnicate`"),
        ("'a'.toLower()", "unknown function `toLower`"),
        ("trim('a')", "is a method"),
        ("'a'.matches('(')", "pattern"),
        ("Person{name: 'a'}", "message types"),
        ("1 +", "not valid CEL"),
        ("", "not valid CEL"),
    ] {
        let error = source.parse::<Expr>().unwrap_err();
        assert!(error.0.contains(cause), "{source}: {error}");
    }
}

#[test]
fn deep_expressions_are_refused_and_the_deepest_allowed_fit_a_small_stack() {
    let shapes: [fn(usize) -> String; 5] = [
        |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth)),
        |depth| format!("1{}", "+1".repeat(depth)),
        |depth| format!("'a'{}", ".split('b').join()".repeat(depth / 2)),
        |depth| format!("[1]{}", ".map(x,x)".repeat(depth)),
        |depth| format!("d.?n{}", ".optMap(x,x)".repeat(depth)),
    ];
    let check = move || {
        for shape in shapes {
            assert!(shape(300).parse::<Expr>().is_err());
            let deepest = (8..50).rev().find_map(|depth| shape(depth).parse::<Expr>().ok()).unwrap();
            deepest.eval(&scope()).unwrap();
        }
    };
    thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn costly_expressions_run_out_of_budget() {
    for source in [
        "many.all(a, many.all(b, many.all(c, true)))",
        "many.all(a, many.all(b, true)) || true",
        "many.map(a, long)",
        "long.replace('a', long)",
        "long.split('').join(long)",
        &format!("[long]{}", ".map(x, x + x + x + x)".repeat(8)),
    ] {
        let error = eval(source).unwrap_err();
        assert!(error.0.contains("costs too much"), "{source}: {error}");
    }
}

#[test]
fn an_error_never_quotes_the_data() {
    for source in [
        "d.token + 1",
        "d.token > 1",
        "int(d.token)",
        "d[d.token]",
        "timestamp(d.token)",
        "duration(d.token)",
        "'a'.matches(d.token + '(')",
        "{d.token: 1, d.token: 2}",
        "d.tags[d.token]",
        "'%.99999999f'.format([d.price])",
        "d.price / 0",
    ] {
        let error = eval(source).unwrap_err();
        assert!(!error.0.contains("hunter2"), "{error}");
    }
    assert_eq!(eval("d.gone").unwrap_err().0, "`d.gone` failed: there is no `gone`");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_run_of_tokens_gives_a_value_or_an_error_without_data(
        source in r"(d|d\.token|d\.n|1|'a'|[-+*/%!?:.,()\[\]{}]|==| in |\.map\(x,|size\(){1,8}",
    ) {
        if let Err(error) = eval(&source) {
            prop_assert!(!error.0.contains("hunter2"));
        }
    }
}

#[test]
fn an_expression_knows_whether_it_names_every_step_that_it_reads() {
    let reads_others = |source: &str| source.parse::<Expr>().unwrap().reads_unnamed_steps();
    assert!(!["steps.a.body + steps['b'].text", "has(steps.a)", "steps.?a.orValue(1)"].into_iter().any(reads_others));
    assert!(
        ["size(steps)", "steps[steps.a.text]", "'a' in steps", "steps.all(it, steps.a.ok)"]
            .into_iter()
            .all(reads_others)
    );
}

#[test]
fn the_groups_that_a_rule_needs_are_named_only_if_no_one_outside_them_can_meet_it() {
    for (source, needed) in [
        ("'a' in user.groups", json!([["a"]])),
        ("'a' in user.groups || 'b' in user['groups']", json!([["a", "b"]])),
        ("user.attributes.country == 'DE' && ('a' in user.groups || 'b' in user.groups)", json!([["a", "b"]])),
        ("'title' in user.attributes && 'a' in user.groups && 'b' in user.groups", json!([["a"], ["b"]])),
        ("'a' in user.groups && 'b' in user.groups || 'c' in user.groups", json!([["a", "c"], ["b", "c"]])),
        ("!('a' in user.groups) && 'b' in user.groups", json!([["b"]])),
        ("'a' in user.groups || user.email == 'ann@acme.example'", json!([])),
        ("'a' in user.groups || 'title' in user.attributes", json!([])),
        ("!('a' in user.groups)", json!([])),
        ("('a' in user.groups) == false", json!([])),
        ("'a' in user.groups ? false : true", json!([])),
        ("user.groups.exists(group, group == 'a')", json!([])),
    ] {
        assert_eq!(json!(source.parse::<Expr>().unwrap().needed_in(&["user", "groups"])), needed, "{source}");
    }
}
