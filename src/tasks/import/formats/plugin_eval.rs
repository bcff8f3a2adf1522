//! The cases of `claude plugin eval`: a folder with prompt.md and `graders/*.md`, a case.yaml, or both.

use std::path::Path;

use serde_json::Value;

use crate::base::files::yaml::Document;
use crate::base::files::{self, Tree};
use crate::base::text::shell_word;
use crate::error::{Error, Result};
use crate::format::skill::evals::parse_yaml;
use crate::format::task::{ENVIRONMENT, script};
use crate::tasks::import::case::{Case, NAMES_A_TOOL, Reading, notes_on_unread, tidy};
use crate::tasks::import::checks::{
    ABSENT, Check, Converted, Counts, PRESENT, Searched, UNKNOWN_TYPE, perl_pattern, required,
};
use crate::tasks::import::node::{Node, Parsed};
use crate::tasks::import::origin::Origin;

const GRADERS: &str = "graders";
/// The workspace folder that holds a case's own files, until setup.sh moves them out of the agent's sight.
const STAGED: &str = ".scaffold";

pub fn read(origin: &Origin, case: &mut Case) -> Reading {
    let fault = |error: Error| error.to_string();
    let mut own = Tree::read(&origin.folder).map_err(fault)?;
    let grader_files: Vec<String> =
        own.below(GRADERS).iter().map(|(it, _)| it.to_owned()).collect();
    let mut take = |path: &str| {
        let bytes = own.remove(path).map(|entry| entry.bytes).unwrap_or_default();
        let path = origin.folder.join(path);
        let text = files::decode(&bytes).map_err(|error| error.at(&path));
        text.and_then(|text| settings_and_body(&text, &path)).map_err(fault)
    };
    let (settings, _) = take("case.yaml")?;
    let (header, body) = take("prompt.md")?;
    let (settings, header) = (settings.root(), header.root());

    let execution = settings.get("execution");
    let prompt = execution.get("prompt").text();
    case.prompt = body.or(prompt).ok_or("it has no prompt")?;
    let timeout = execution.get("timeout_seconds").number();
    case.set_timeout(header.get("timeout_seconds").number().or(timeout));
    for grader in settings.get("graders").items() {
        case.add_grader(grader, convert(grader, None));
    }
    for file in grader_files {
        let taken = take(&format!("{GRADERS}/{file}"));
        if let Some(stem) = file.strip_suffix(".md") {
            let (grader, body) = taken?;
            add_grader_file(grader.root(), stem, body, case);
        }
    }
    set_up(settings.get("context"), &own, origin, case)?;
    for holder in [settings, header] {
        ["name", "schema_version"].iter().for_each(|key| _ = holder.get(key).take());
        case.notes.extend(notes_on_unread(holder));
    }
    Ok(())
}

fn set_up(context: Node, own: &Tree, origin: &Origin, case: &mut Case) -> Reading {
    if context.get("history_file").exists() {
        return Err("it continues an earlier conversation".to_owned());
    }
    for path in context.get("add_dirs").texts() {
        case.add_input(origin, &origin.resolve(&path, &[&origin.folder])?, &path)?;
    }
    if let Some(scaffold) = context.get("scaffold_script").text().map(|path| tidy(&path)) {
        own.get(&scaffold).ok_or_else(|| format!("there is no `{scaffold}`"))?;
        case.files.graft(&format!("{ENVIRONMENT}/{STAGED}"), &script::runnable(own));
        case.setup.extend([
            "own=$(mktemp -d)".to_owned(),
            format!("mv {STAGED} \"$own/case\""),
            format!("bash \"$own/case/\"{}", shell_word(&scaffold)),
        ]);
    }
    Ok(())
}

/// The settings of a YAML file or of a Markdown file's frontmatter, and the text after them.
fn settings_and_body(text: &str, path: &Path) -> Result<(Parsed, Option<String>)> {
    let settings = |text| parse_yaml(&Document { path, text }).map(Parsed::new);
    let body = |text: &str| Some(text.trim().to_owned()).filter(|body| !body.is_empty());
    if path.extension().is_some_and(|ending| ending == "yaml") {
        return Ok((settings(text)?, None));
    }
    let mut lines = text.split_inclusive('\n');
    let is_rule = |line: &str| line.trim_end() == "---";
    let Some(opening) = lines.next().filter(|line| is_rule(line)) else {
        return Ok((Parsed::new(Value::Null), body(text)));
    };
    // With its opening `---`, the block has the file's own line numbers.
    let block: String =
        [opening].into_iter().chain(lines.by_ref().take_while(|line| !is_rule(line))).collect();
    if block.len() == text.len() {
        return Err(Error::new("its frontmatter is never closed").at(path).line(1));
    }
    Ok((settings(&block)?, body(&lines.collect::<String>())))
}

/// A grader's own file implies its name, and its body is its pattern or criteria.
fn add_grader_file(grader: Node, stem: &str, body: Option<String>, case: &mut Case) {
    let name = grader.get("name").text();
    let converted = convert(grader, body);
    if converted.is_ok() {
        case.notes.extend(notes_on_unread(grader));
    }
    case.add_checks(name.as_deref().unwrap_or(stem), converted);
}

fn convert(grader: Node, body: Option<String>) -> Converted {
    if grader.get("arm").text().as_deref() == Some("with-only") {
        return Err("it applies to one arm only".to_owned());
    }
    let text = |key| required(grader, key).or_else(|fault| body.clone().ok_or(fault));
    Ok(vec![match grader.kind().as_str() {
        "llm" => Check::Assertion(match grader.get("focus").take()["path"].as_str() {
            Some(path) => format!("In the file {path}: {}", text("criteria")?),
            None => text("criteria")?,
        }),
        "regex" => Check::Search {
            searched: target(grader.get("target"))?,
            counts: counts(grader.get("match").text().as_deref())
                .ok_or("its `match` is unknown")?,
            pattern: perl_pattern(
                &text("pattern")?,
                &grader.get("flags").text().unwrap_or_default(),
            ),
        },
        "file-exists" => Check::Exists {
            among: Searched::NewPaths,
            glob: required(grader, "path")?,
            counts: if grader.get("exists").flag() == Some(false) { ABSENT } else { PRESENT },
        },
        "tool-used" | "tool-order" => return Err(NAMES_A_TOOL.to_owned()),
        "baseline" => return Err("a judge's `preference` compares the arms instead".to_owned()),
        _ => return Err(UNKNOWN_TYPE.to_owned()),
    }])
}

fn target(target: Node) -> Result<Searched, &'static str> {
    let value = target.take();
    match (value.as_str(), value["path"].as_str()) {
        (_, Some(path)) if files::stays_inside(&tidy(path)) => Ok(Searched::Files(tidy(path))),
        (Some("files"), _) => Ok(Searched::NewPaths),
        (Some("last_message"), _) => Ok(Searched::Reply),
        _ if !target.exists() => Ok(Searched::Reply),
        _ => Err("only the reply and the workspace are searched"),
    }
}

fn counts(expectation: Option<&str>) -> Option<Counts> {
    match expectation {
        None | Some("contains") => Some(PRESENT),
        Some("not_contains") => Some(ABSENT),
        Some(other) => {
            let count: u32 = other.strip_prefix("count:")?.trim().parse().ok()?;
            Some((count, count.into()))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_grader_file_panics(text in r"(---\n?|type: (regex|llm|file_exists)\n|(pattern|path|match|flags|target): (é|\\u12|count:|'\['|\{path: a\}|\*\*)\n|é){0,8}") {
            if let Ok((grader, body)) = settings_and_body(&text, Path::new("g.md")) {
                add_grader_file(grader.root(), "g", body, &mut Case::default());
            }
        }
    }
}
