//! The cases of `claude plugin eval`: a folder with prompt.md and `graders/*.md`, a case.yaml, or both.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::plugin_graders::{self, Grader};
use super::{Case, input};
use crate::base::files::yaml::Document;
use crate::base::files::{self, Entry, Mode, Tree};
use crate::base::text;
use crate::error::{Error, IoContext, Result};
use crate::format::task::{ENVIRONMENT, SETUP};
use crate::tasks::{AgentSettings, task_name};

const PROMPT: &str = "prompt.md";
pub const CASE: &str = "case.yaml";
const GRADERS: &str = "graders";
/// The workspace folder that holds a case's own files, until setup.sh moves them out of the agent's sight.
const STAGED: &str = ".scaffold";
const MAX_DEPTH: usize = 4;

#[derive(Default, Deserialize)]
#[serde(default)]
struct CaseFile {
    context: CaseContext,
    execution: Execution,
    graders: Vec<Grader>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CaseContext {
    scaffold_script: Option<String>,
    history_file: Option<String>,
    add_dirs: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Execution {
    prompt: Option<String>,
    timeout_seconds: Option<f64>,
}

pub fn read(evals: &Path) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut walk =
        walkdir::WalkDir::new(evals).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
    while let Some(found) = walk.next() {
        let found = found.map_err(std::io::Error::from).cannot("read", evals)?;
        let (folder, name) = (found.path(), found.file_name().to_string_lossy());
        if !found.file_type().is_dir() {
            continue;
        }
        let is_case = [PROMPT, CASE].iter().any(|file| folder.join(file).is_file());
        if is_case {
            cases.push(case(folder, task_name(&name, &format!("case-{}", cases.len() + 1)))?);
        }
        if is_case
            || (found.depth() > 0
                && ["results", "mocks", "files", "node_modules", ".git"].contains(&&*name))
        {
            walk.skip_current_dir();
        }
    }
    Ok(cases)
}

fn case(folder: &Path, name: String) -> Result<Case> {
    let mut own = Tree::read(folder)?;
    let text = |entry: Entry, path: &str| {
        files::decode(&entry.bytes).map_err(|error| error.at(folder.join(path)))
    };
    let case_text =
        own.remove(CASE).map(|entry| text(entry, CASE)).transpose()?.unwrap_or_default();
    let document = Document { path: &folder.join(CASE), text: &case_text };
    let CaseFile { context, mut execution, mut graders } =
        document.parse::<Option<_>>()?.unwrap_or_default();
    if let Some(entry) = own.remove(PROMPT) {
        let (settings, body): (Execution, _) =
            with_frontmatter(&text(entry, PROMPT)?, &folder.join(PROMPT))?;
        execution.timeout_seconds = settings.timeout_seconds.or(execution.timeout_seconds);
        execution.prompt = Some(body).filter(|body| !body.is_empty()).or(execution.prompt);
    }
    for (file, entry) in own.below(GRADERS).iter() {
        let path = format!("{GRADERS}/{file}");
        own.remove(&path);
        if let Some(stem) = file.strip_suffix(".md") {
            let (grader, body): (Grader, _) =
                with_frontmatter(&text(entry.clone(), &path)?, &folder.join(&path))?;
            graders.push(grader.of_file(stem, body));
        }
    }

    let mut case = Case { name, prompt: execution.prompt.unwrap_or_default(), ..Case::default() };
    case.settings.agent =
        execution.timeout_seconds.map(|timeout_sec| AgentSettings { timeout_sec });
    case.settings.metadata.imported_from = Some("claude plugin eval");
    case.obstacle = context.history_file.map(|_| "it continues an earlier conversation".into());
    let blame = |key: &str, fault: String| {
        document.blame(
            &["context", key],
            Error::new(fault).help("give a path inside the case's folder"),
        )
    };
    for path in &context.add_dirs {
        let path = path.trim_start_matches("./").trim_end_matches('/');
        case.files.graft(
            ENVIRONMENT,
            &input(folder, path, path).map_err(|fault| blame("add_dirs", fault))?,
        );
    }
    if let Some(script) =
        context.scaffold_script.as_deref().map(|script| script.trim_start_matches("./"))
    {
        own.get(script)
            .ok_or_else(|| blame("scaffold_script", format!("there is no `{script}`")))?;
        case.files.graft(
            &format!("{ENVIRONMENT}/{STAGED}"),
            &crate::format::task::script::runnable(&own),
        );
        let setup = format!(
            "#!/bin/sh\nset -e\nown=$(mktemp -d)\nmv {STAGED} \"$own/case\"\nbash \"$own/case/\"{}\n",
            text::shell_word(script)
        );
        case.files.insert(SETUP, Entry { mode: Mode::Executable, ..Entry::file(setup) });
    }
    plugin_graders::convert(graders, &mut case);
    Ok(case)
}

/// A Markdown file's settings, and the text after them.
fn with_frontmatter<T: DeserializeOwned + Default>(text: &str, path: &Path) -> Result<(T, String)> {
    let mut lines = text.split_inclusive('\n');
    let is_rule = |line: &str| line.trim_end() == "---";
    let Some(opening) = lines.next().filter(|line| is_rule(line)) else {
        return Ok((T::default(), text.trim().to_owned()));
    };
    // With its opening `---`, the block has the file's own line numbers.
    let block: String =
        [opening].into_iter().chain(lines.by_ref().take_while(|line| !is_rule(line))).collect();
    if block.len() == text.len() {
        return Err(Error::new("its frontmatter is never closed")
            .at(path)
            .line(1)
            .help("end it with a line `---`"));
    }
    let settings: Option<T> = Document { path, text: &block }.parse()?;
    Ok((settings.unwrap_or_default(), lines.collect::<String>().trim().to_owned()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_grader_file_panics(text in r"(---\n?|type: (regex|llm|file_exists)\n|(pattern|path|match|flags|target): (é|\\u12|count:|'\['|\{path: a\}|\*\*)\n|é){0,8}") {
            if let Ok((grader, body)) = with_frontmatter::<Grader>(&text, Path::new("g.md")) {
                plugin_graders::convert(vec![grader.of_file("g", body)], &mut Case::default());
            }
        }
    }
}
