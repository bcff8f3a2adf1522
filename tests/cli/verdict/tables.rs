//! `analyze` on tables.

use predicates::prelude::*;
use predicates::str::contains;
use serde_json::{Value, json};

use super::{against, arm, words};
use crate::support::Collection;

const CHEAPER: &str = "analyze runs.csv --metric cost_usd --direction decrease --minimum-effect 10% --accuracy-margin 0.4";

/// Every run passes, and `on` costs exactly a fifth less than `off` and `placebo`.
fn table() -> String {
    let mut text = "task,arm,trial,pass,cost_usd\n".to_owned();
    for (task, trial) in (1..=5).flat_map(|task| [(task, 1), (task, 2)]) {
        for (arm, cost) in [("off", 0.25), ("placebo", 0.25), ("on", 0.2)] {
            text += &format!("t{task},{arm},{trial},1,{:.2}\n", cost * f64::from(task));
        }
    }
    text
}

fn holding(content: impl AsRef<[u8]>) -> Collection {
    let folder = Collection::bare_folder();
    folder.write("runs.csv", content);
    folder
}

#[test]
fn a_table_gets_an_exploratory_verdict() {
    let folder = holding(table());
    let verdict = folder.json(words(CHEAPER));
    assert_eq!(
        (&verdict["study"], &verdict["verdict"], &verdict["exploratory"]),
        (&json!("runs"), &json!("admit"), &json!(true))
    );
    assert_eq!(against(&verdict, "primary", "placebo")["estimate"], -0.2);
    assert_eq!(arm(&verdict, "on")["cost_usd"], 6.0);
    folder
        .sugarpill(words(CHEAPER))
        .success()
        .stdout(contains("runs: admit  [exploratory]").and(contains("never a receipt")));
    folder.sugarpill(["analyze", "runs.csv"]).code(1).stdout(contains("reject (ceiling)"));
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let clean = table();
    let (header, rows) = clean.split_once('\n').unwrap();
    let each_line = |edit: &dyn Fn(&str) -> String| {
        clean.lines().map(|line| edit(line) + "\n").collect::<String>()
    };
    let as_json =
        |row: &str| Value::from_iter(header.split(',').zip(row.split(','))).to_string() + "\n";
    let saved = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("sep=;\n{}", clean.replace(',', ";").replace('.', ",")),
        clean.replace(',', "\t"),
        clean.replace(',', " , "),
        format!("Results, March\n\n{header}\n\n{rows},,,,\n"),
        format!("Task,ARM,Trial,Passed,Cost (USD)\n{}", rows.replace(",on,", ",On,")),
        format!(
            "{header}\n{}{header}\n",
            rows.lines().rev().map(|row| format!("{row}\n")).collect::<String>()
        ),
        clean.replace(",1,0.", ",TRUE,$0."),
        each_line(&|line| format!("\"{}\",", line.replace(',', "\",\""))),
        each_line(&|line| format!("| {} |", line.replace(',', " | "))).replacen(
            '\n',
            "\n|---|:-:|---|---|--:|\n",
            1,
        ),
        rows.lines().map(as_json).collect(),
        clean.replacen("t1,", "T1,", 1).replacen("t2,", "ｔ２,", 1).replacen("t3,", "t3.,", 1),
        clean.replacen(",on,", ",on.,", 1).replacen(",off,", ",ｏｆｆ,", 1),
        each_line(&|line| format!("\"{}\"", line.replace(',', "\", \""))),
        format!("#{header}\n# a remark\n{rows}"),
        format!("{}\0\0", clean.trim_end()),
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = holding(&clean).json(words(CHEAPER));
    for bytes in saved.into_iter().map(String::into_bytes).chain([utf16]) {
        assert_eq!(
            holding(&bytes).json(words(CHEAPER)),
            expected,
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn names_that_differ_in_case_stay_apart_where_each_has_the_same_trials() {
    let verdict = holding(table().replace("t2,", "T1,")).json(words(CHEAPER));
    assert_eq!(arm(&verdict, "on")["runs"], 10);
    assert_eq!(against(&verdict, "primary", "off")["missing"], 0);
}

#[test]
fn a_bad_table_is_refused_with_its_line_and_a_way_out() {
    let with_row = |row: &str| format!("A title\n{}\n{row}\n", table());
    let faults = [
        (with_row("t9,on,1,1,cheap"), "runs.csv:34: in `cost_usd`, `cheap` is not a number"),
        (with_row("t9,on,1,1,NaN"), "runs.csv:34: in `cost_usd`, `NaN` is not a number"),
        (with_row("t9,on,1,1,-2"), "runs.csv:34: `cost_usd` is -2"),
        (with_row("t9,on,1,1,1e300"), "runs.csv:34: `cost_usd` is 1e300"),
        (with_row("t9,on,1,0.5,1"), "runs.csv:34: `0.5` is neither a pass nor a failure"),
        (with_row("t9,on,1.5,1,1"), "runs.csv:34: `1.5` is not a trial number"),
        (with_row("t9,on,1,1,0,25"), "runs.csv:34: this row has 6 cells"),
        (with_row("t9,,1,1,1"), "runs.csv:34: this row has no arm"),
        (
            with_row("t1,off,1,1,1"),
            "runs.csv:34: trial 1 of the task `t1` in the arm `off` is repeated from line 3",
        ),
        (table().replace("cost_usd", "cost"), "did you mean `cost`?"),
        (table().replace("pass", "ok"), "runs.csv:1: has no column `pass`"),
        ("task,arm,trial,pass,cost_usd\n".into(), "runs.csv: holds no runs"),
        (String::new(), "runs.csv: holds no runs"),
    ];
    for (text, message) in faults {
        holding(text)
            .sugarpill(words(CHEAPER))
            .code(2)
            .stdout("")
            .stderr(contains(message).and(contains("help:")));
    }
}

#[test]
fn roles_come_from_names_and_flags_alone() {
    let folder = holding(table().replace(",off,", ",baseline,").replace(",placebo,", ",filler,"));
    folder
        .sugarpill(words(CHEAPER))
        .code(2)
        .stdout(contains("filler"))
        .stderr(contains("with `--arm off=NAME`"));
    let verdict = folder.json(words(&format!("{CHEAPER} --arm off=baseline")));
    assert_eq!(
        (&verdict["notes"], &arm(&verdict, "filler")["role"]),
        (&json!(["no_placebo"]), &json!("comparison"))
    );
    let swapped = folder
        .json(words(&format!("{CHEAPER} --arm off=on --arm on=baseline --arm placebo=filler")));
    assert_eq!((&swapped["notes"], &swapped["reasons"]), (&json!(["no_bar"]), &json!(["harm"])));
}

#[test]
fn a_table_that_lacks_over_a_tenth_of_an_arm_is_incomplete() {
    let one_gap = table().replace("t1,on,1,1,0.20\n", "");
    assert_eq!(against(&holding(&one_gap).json(words(CHEAPER)), "primary", "off")["missing"], 1);
    holding(&one_gap).sugarpill(words(CHEAPER)).success();
    holding(one_gap.replace("t1,on,2,1,0.20", "t1,on,2,1,")).sugarpill(words(CHEAPER)).code(3);
}

#[test]
fn the_rules_keys_are_flags() {
    let folder = holding(table());
    folder
        .sugarpill(words(&format!("{CHEAPER} --unit task")))
        .code(1)
        .stdout(contains("underpowered"));
    folder.sugarpill(words(&format!("{CHEAPER} --alpha 0.01"))).stdout(contains("99% interval"));
    folder
        .sugarpill(words(&format!(
            "{CHEAPER} --metric pass --direction increase --minimum-effect 5pp"
        )))
        .code(1)
        .stdout(contains("(ceiling)"));
    folder
        .sugarpill(words("analyze runs.csv --minimum-effect 15%"))
        .code(2)
        .stderr(contains("ambiguous"));
    folder
        .sugarpill(words("analyze runs.csv --metric cost_usd"))
        .code(2)
        .stderr(contains("needs a direction"));
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let folder = holding(table().replace("t1,", "t\u{1b}[2J,"));
    let output = folder.command(words(CHEAPER)).env("CLICOLOR_FORCE", "1").output().unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(shown.contains("t\\u{1b}[2J") && !shown.contains("\u{1b}[2J"), "{shown}");
}

#[test]
fn prose_after_a_markdown_table_is_passed_over_and_later_rows_are_not() {
    let mut lines: Vec<String> =
        table().lines().map(|line| format!("| {} |", line.replace(',', " | "))).collect();
    lines.insert(1, "|-|-|-|-|-|".into());
    lines.insert(17, format!("\n## The rest\n\n{}\n{}", lines[0], lines[1]));
    lines.push("\n\"Some notes, on a | b.\n".into());
    let verdict = holding(lines.join("\n")).json(words(CHEAPER));
    assert_eq!(verdict, holding(table()).json(words(CHEAPER)));
}

#[test]
fn five_placebo_texts_set_a_bar_and_fewer_are_said_to_set_none() {
    let verdict = |texts: usize| {
        let mut table = "task,arm,trial,pass,lines\n".to_owned();
        for task in 0..20 {
            table += &format!("{task},off,1,1,100\n{task},on,1,1,60\n");
            for (text, lines) in [70, 150, 100, 75, 140].iter().take(texts).enumerate() {
                table += &format!("{task},placebo-{},1,1,{lines}\n", text + 1);
            }
        }
        let folder = Collection::bare_folder();
        folder.write("runs.csv", table);
        folder.json(words(
            "analyze runs.csv --metric lines --direction decrease --minimum-effect 10%",
        ))
    };

    let (few, five) = (verdict(4), verdict(5));
    assert_eq!(json!([few["verdict"], few["notes"]]), json!(["admit", ["no_bar"]]));
    assert_eq!(json!([five["reasons"], five["notes"]]), json!([["within_wording"], []]));
}
