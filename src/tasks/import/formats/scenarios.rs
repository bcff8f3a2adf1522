//! The `eval.yaml` of dotnet/skills: scenarios with a prompt, input files, checks and a rubric.

use super::{File, assertions};
use crate::tasks::import::case::{Case, Reading};
use crate::tasks::import::checks::{
    ABSENT, Check, Converted, PRESENT, Searched, UNKNOWN_TYPE, literal, perl_pattern, required,
};
use crate::tasks::import::node::Node;
use crate::tasks::import::origin::Origin;

pub fn read(file: &mut File) {
    let origin = file.origin;
    for scenario in file.root.get("scenarios").items() {
        file.add(scenario.get("name").text(), scenario, |case| fill(scenario, origin, case));
    }
}

fn fill(scenario: Node, origin: &Origin, case: &mut Case) -> Reading {
    case.set_prompt(scenario.get("prompt"))?;
    case.set_timeout(scenario.get("timeout").number());
    set_up(scenario.get("setup"), origin, case)?;
    for assertion in scenario.get("assertions").items() {
        case.add_grader(assertion, convert(assertion));
    }
    scenario.get("rubric").items().for_each(|statement| assertions::add(statement, case));
    Ok(())
}

fn set_up(setup: Node, origin: &Origin, case: &mut Case) -> Reading {
    if setup.get("copy_test_files").flag() == Some(true) {
        case.add_input(origin, &origin.folder, "")?;
    }
    for file in setup.get("files").items() {
        let path = file.get("path").text().ok_or("an input file has no `path`")?;
        if let Some(source) = file.get("source").text() {
            let skill = origin.skill.as_deref().ok_or_else(|| {
                format!("`{source}` starts at the skill, and no skill has this folder's name")
            })?;
            case.add_input(origin, &origin.resolve(&source, &[skill])?, &path)?;
        } else {
            let content = file.get("content").take().as_str();
            case.add_file(&path, content.ok_or(format!("`{path}` has no `content` or `source`"))?)?;
        }
    }
    case.add_setup(setup.get("commands"));
    Ok(())
}

/// Checks on the reply ignore letter case, and those on files do not.
fn convert(assertion: Node) -> Converted {
    let kind = assertion.kind();
    let counts = if kind.contains("-not-") { ABSENT } else { PRESENT };
    let text = |key| required(assertion, key);
    Ok(vec![match kind.replace("-not-", "-").as_str() {
        "output-contains" => Check::reply(literal(&text("value")?, "i"), counts),
        "output-matches" => Check::reply(perl_pattern(&text("pattern")?, "i"), counts),
        // Its own tool asks only that the agent said something.
        "exit-success" => Check::reply(r"\S".into(), counts),
        "file-contains" => Check::Search {
            searched: Searched::Files(text("path")?),
            counts,
            pattern: literal(&text("value")?, ""),
        },
        "file-exists" => Check::exists(text("path")?, counts),
        _ => return Err(UNKNOWN_TYPE.to_owned()),
    }])
}
