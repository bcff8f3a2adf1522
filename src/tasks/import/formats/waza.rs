//! waza's `eval.yaml`, which has graders for every task, and names a file for each task.

use std::sync::LazyLock;

use regex::Regex;

use super::File;
use crate::tasks::import::case::{
    ASKS_IF_LOADED, Case, IS_A_CONVERSATION, NAMES_A_TOOL, Reading, tidy,
};
use crate::tasks::import::checks::{
    ABSENT, Check, Converted, Language, PRESENT, Searched, UNKNOWN_TYPE, any_of, literal,
    perl_pattern, required, searches,
};
use crate::tasks::import::node::Node;
use crate::tasks::import::origin::Origin;

pub fn read(file: &mut File) {
    let (root, origin) = (file.root, file.origin);
    for glob in root.get("tasks").texts() {
        file.add_included(&glob, |file, task| {
            let title = [task.get("id").text(), task.get("name").text()];
            file.add(title.into_iter().flatten().next(), task, |case| {
                fill(task, root, origin, case)
            });
        });
    }
}

fn fill(task: Node, root: Node, origin: &Origin, case: &mut Case) -> Reading {
    let inputs = task.get("inputs");
    if task.get("enabled").flag() == Some(false) {
        return Err("it is not enabled".to_owned());
    }
    if inputs.get("follow_up_prompts").exists() {
        return Err(IS_A_CONVERSATION.to_owned());
    }
    case.set_prompt(inputs.get("prompt"))?;
    let default_timeout = root.get("config").get("timeout_seconds").number();
    case.set_timeout(task.get("timeout_seconds").number().or(default_timeout));
    add_files(task, origin, case)?;

    let expected = task.get("expected");
    let ignoring_case = |text: &str| literal(text, "i");
    for (key, counts) in [("output_contains", PRESENT), ("output_not_contains", ABSENT)] {
        case.add_checks(
            key,
            Ok(searches(expected.get(key), &Searched::Reply, counts, ignoring_case)),
        );
    }
    let choices = expected.get("output_contains_any").texts();
    let any = (!choices.is_empty()).then(|| Check::reply(any_of(&choices, "i"), PRESENT));
    case.add_checks("output_contains_any", Ok(Vec::from_iter(any)));
    // Any task is failed by a run that crashes or does nothing.
    let outcomes = expected.get("outcomes").items();
    outcomes.filter(|it| it.peek()["type"] == "task_completed").for_each(|it| _ = it.take());
    for grader in root.get("graders").items().chain(task.get("graders").items()) {
        case.add_grader(grader, convert(grader));
    }
    Ok(())
}

fn add_files(task: Node, origin: &Origin, case: &mut Case) -> Reading {
    let named = task.get("context_dir").text();
    let fixtures = origin.folder.join(named.as_deref().unwrap_or("fixtures"));
    let mut places = Vec::new();
    for file in task.get("inputs").get("files").items() {
        let path = file.get("path").or(file).text().ok_or("an input file has no `path`")?;
        match file.get("content").text() {
            Some(content) => case.add_file(&path, &content)?,
            None => {
                let real = origin.resolve(&path, &[&fixtures, &origin.folder])?;
                case.add_input(origin, &real, &path)?;
            }
        }
        places.push(tidy(&path));
    }
    case.mention(&places);
    Ok(())
}

fn convert(grader: Node) -> Converted {
    let config = grader.get("config").or(grader);
    match grader.kind().as_str() {
        "text" | "regex" | "keyword" => Ok(text(config)),
        "file" => files(config),
        "code" => code(config),
        "prompt" | "llm" => {
            let rubric = config.any(&["prompt", "rubric"]).or(grader.get("rubric"));
            Ok(vec![Check::Assertion(rubric.text().ok_or("it has no `prompt`")?)])
        }
        "skill-invocation" | "trigger" => Err(ASKS_IF_LOADED.to_owned()),
        "behavior" | "action-sequence" | "tool-constraint" | "tool-calls" => {
            Err(NAMES_A_TOOL.to_owned())
        }
        "program" | "script" => Err("it runs outside the workspace".to_owned()),
        _ => Err(UNKNOWN_TYPE.to_owned()),
    }
}

/// The keys after the first are those of the older types `regex` and `keyword`.
fn text(config: Node) -> Vec<Check> {
    let ignoring_case: fn(&str) -> String = |text| literal(text, "i");
    let exact: fn(&str) -> String = |text| literal(text, "");
    let pattern: fn(&str) -> String = |pattern| perl_pattern(pattern, "");
    let kinds = [
        (&["contains", "must_contain"][..], PRESENT, ignoring_case),
        (&["not_contains", "must_not_contain"], ABSENT, ignoring_case),
        (&["contains_cs"], PRESENT, exact),
        (&["not_contains_cs"], ABSENT, exact),
        (&["regex_match", "must_match"], PRESENT, pattern),
        (&["regex_not_match", "must_not_match"], ABSENT, pattern),
    ];
    let checks =
        |(keys, counts, write)| searches(config.any(keys), &Searched::Reply, counts, write);
    kinds.into_iter().flat_map(checks).collect()
}

fn files(config: Node) -> Converted {
    let mut checks = Vec::new();
    for (key, counts) in [("must_exist", PRESENT), ("must_not_exist", ABSENT)] {
        checks.extend(config.get(key).texts().into_iter().map(|path| Check::exists(path, counts)));
    }
    for file in config.get("content_patterns").items() {
        let searched = Searched::Files(required(file, "path")?);
        for (key, counts) in [("must_match", PRESENT), ("must_not_match", ABSENT)] {
            checks.extend(searches(file.get(key), &searched, counts, |it| perl_pattern(it, "")));
        }
    }
    Ok(checks)
}

fn code(config: Node) -> Converted {
    static RECORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""[^"]*"|'[^']*'|\b(outcome|transcript|tool_calls|errors|duration_ms)\b"#)
            .expect("a valid pattern")
    });
    let language = match config.get("language").text() {
        Some(name) if name.eq_ignore_ascii_case("javascript") => Language::JavaScript,
        _ => Language::Python,
    };
    let expressions = config.get("assertions").texts();
    let reads_record = |code: &String| RECORD.captures_iter(code).any(|it| it.get(1).is_some());
    if expressions.iter().any(reads_record) {
        return Err("it reads waza's own record of the run".to_owned());
    }
    Ok(expressions.into_iter().map(|code| Check::expression(language, code)).collect())
}
