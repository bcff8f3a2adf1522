use serde_json::json;

use super::{Folder, assert_says};

#[test]
fn a_tables_own_columns_and_arms_are_mapped() {
    let folder = Folder::new();
    let table = "My runs\nEval ID;Mode;Run;passed;Pass rate\n1;s1;1;4;100%\n1;s0;1;3;75%\n";
    folder.put("runs.csv", table);
    assert_says(&folder.refusal("runs.csv"), "(eval_id, mode, run, passed, pass_rate) is `task`");
    let columns = "runs.csv --column task=eval_id --column arm=MODE --column trial=run";
    assert_says(&folder.refusal(columns), "add `--column score=HEADING`");
    let analysis =
        folder.read(&format!("{columns} --column score=pass-rate --arm on=s1 --arm off=s0"));
    assert_eq!((&*analysis.counts(), analysis.scores()), ("off 0/1, on 1/1", vec![0.75, 1.0]));
    assert_says(&folder.refusal(&format!("{columns} --column model=mdoe")), "did you mean `mode`?");
    assert_says(&folder.refusal(&format!("{columns} --column score=passed")), "between 0 and 1");
    assert_says(&folder.refusal(&format!("{columns} --column arm=run")), "names `arm` twice");
}

#[test]
fn a_nested_field_is_mapped_by_its_path() {
    let row = |arm: &str, ok: bool| json!({"case": {"id": "a"}, "arm": arm, "grade": {"ok": ok}});
    let folder = Folder::new();
    folder.put("runs.jsonl", format!("{}\n{}\n", row("on", true), row("off", false)));
    let analysis = folder.read("runs.jsonl --column task=case.id --column pass=grade.ok");
    assert_eq!(analysis.counts(), "off 0/1, on 1/1");
}

#[test]
fn a_table_that_is_one_arm_needs_no_column_for_it() {
    let folder = Folder::new();
    folder.put("a.csv", "task,pass\nt,1\n").put("b.csv", "task,pass\nt,0\n");
    assert_eq!(folder.read("--arm on=a.csv --arm off=b.csv").counts(), "off 0/1, on 1/1");
}

#[test]
fn a_rival_can_take_the_place_of_on() {
    let folder = Folder::new();
    folder.put("runs.csv", "task,arm,pass\nt,on,0\nt,off,0\nt,rival,1\nu,none,1\n");
    let analysis = folder.read("runs.csv --arm on=rival --arm off=none");
    assert_eq!(analysis.counts(), "off 1/2, on 1/1, on-in-file 0/1");
    assert_says(
        &folder.refusal("runs.csv --arm on=rival --arm on=off"),
        "makes both `rival` and `off`",
    );
}

#[test]
fn a_spreadsheets_units_and_totals_are_left_out_by_line() {
    let table = "task,arm,pass,cost_usd\n,,,USD\nsum,on,1,#DIV/0!\nsum,off,0,2\nTotal:,,1,2\n";
    let analysis = Folder::new().put("runs.csv", table).read("runs.csv");
    assert_eq!(analysis.counts(), "off 0/1, on 1/1");
    assert_eq!(
        analysis.inventory.left_out,
        ["Line 2, which holds units.", "Line 5, which holds totals."]
    );
}

#[test]
fn trials_that_have_no_partner_are_named() {
    let table = "task,arm,trial,pass\nt,on,1,1\nt,off,2,0\n";
    let said = Folder::new().put("runs.csv", table).read("runs.csv").said();
    assert_says(&said, "`t` has other trial numbers in `on` than in `off`");
}

#[test]
fn a_line_of_separators_is_refused_before_it_is_split() {
    let table = format!("task,arm,pass\n{}", ",".repeat(200_000));
    let refusal = Folder::new().put("runs.csv", table).refusal("runs.csv");
    assert!(refusal.contains("runs.csv:2: has more than the limit of 1000 columns"), "{refusal}");
}
