//! Tessl's scenarios: a folder with the prompt in task.md, and a checklist in criteria.json.

use crate::base::files::{self, Tree};
use crate::tasks::import::case::{Case, Reading, notes_on_unread, tidy};
use crate::tasks::import::node::{Node, Parsed};
use crate::tasks::import::origin::Origin;

const SETTINGS: &str = "scenario.json";
const SETUP: &str = "setup.sh";
/// The files that are read, or that only label the scenario.
const KNOWN: [&str; 5] = ["task.md", "criteria.json", SETTINGS, SETUP, "capability.txt"];
/// The folders that are inputs without being listed.
const INPUTS: [&str; 2] = ["inputs", "resources"];

pub fn read(origin: &Origin, case: &mut Case) -> Reading {
    let parsed = |name: &str| {
        Parsed::read(&origin.resolve(name, &[&origin.folder])?).map_err(|error| error.to_string())
    };
    case.prompt = origin.text("task.md")?;
    let names = files::names_in(&origin.folder).map_err(|error| error.to_string())?;
    let has = |wanted: &str| names.iter().any(|name| name == wanted);

    let mut inputs: Vec<String> = INPUTS.into_iter().filter(|it| has(it)).map(Into::into).collect();
    if has(SETTINGS) {
        let settings = parsed(SETTINGS)?;
        inputs.extend(included(settings.root())?);
        case.notes.extend(notes_on_unread(settings.root()));
    }
    for path in &inputs {
        case.add_input(origin, &origin.resolve(path, &[&origin.folder])?, path)?;
    }
    if has(SETUP) {
        let script = crate::base::text::shell_word(&origin.text(SETUP)?);
        case.setup.push(format!("bash -c {script}"));
    }
    let is_used = |name: &&String| {
        KNOWN.contains(&name.as_str())
            || Tree::is_litter(name)
            || inputs.iter().any(|path| path.split('/').next() == Some(name))
    };
    let unused = names.iter().filter(|name| !is_used(name));
    case.notes.extend(unused.map(|name| format!("`{name}` in its folder is not read")));

    let criteria = parsed("criteria.json")?;
    for item in criteria.root().get("checklist").items() {
        let parts = [item.get("name").text(), item.get("description").or(item).text()];
        case.add_assertion(&parts.into_iter().flatten().collect::<Vec<_>>().join(": "));
    }
    criteria.root().kind();
    case.notes.extend(notes_on_unread(criteria.root()));
    Ok(())
}

/// The paths that scenario.json lists as inputs.
fn included(settings: Node) -> Result<Vec<String>, String> {
    if settings.any(&["fixture", "fixtures"]).exists() {
        return Err("it starts from a fixture, which a task names under `[source]`".to_owned());
    }
    settings.get("description").take();
    Ok(settings.get("include").texts().iter().map(|path| tidy(path)).collect())
}
