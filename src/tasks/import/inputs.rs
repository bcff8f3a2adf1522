//! The input files of an evals.json, whose dialects have many keys and starting folders for them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::case::{Case, Reading, tidy};
use super::node::Node;
use super::origin::Origin;
use super::placement;

const FILE_KEYS: [&str; 5] = ["files", "input_files", "input_file", "attachments", "context_files"];
/// The keys of a file, or of a folder that is the whole workspace.
const FIXTURE_KEYS: [&str; 5] = ["fixture", "fixtures", "fixture_dir", "workspace", "repo"];

/// Stages an eval's inputs, and makes its prompt name them.
pub fn add(eval: Node, origin: &Origin, case: &mut Case) -> Reading {
    let starts = starts(origin);
    let starts: Vec<&Path> = starts.iter().map(PathBuf::as_path).collect();
    let mut copied: Vec<(String, PathBuf)> = Vec::new();
    let mut places = Vec::new();
    for key in FILE_KEYS.into_iter().chain(FIXTURE_KEYS) {
        for file in eval.get(key).items() {
            let Some(written) = file.text() else {
                places.extend(add_described(file, origin, &starts, case)?);
                continue;
            };
            let real = origin.resolve(&written, &starts);
            let real = real.map_err(|fault| format!("in `{key}`, {fault}"))?;
            if origin.is_text_of_skill(&real) {
                case.notes
                    .push(format!("`{written}` is left out: it would hand the skill to every arm"));
                continue;
            }
            let path = without_parents(&written);
            let is_workspace = FIXTURE_KEYS.contains(&key) && real.is_dir();
            if is_workspace && !placement::is_named(&path, &case.prompt) {
                case.add_input(origin, &real, "")?;
                fill_placeholder(case, key, ".");
            } else {
                fill_placeholder(case, key, placement::short(&path));
                copied.push((path, real));
            }
        }
    }
    let named = named_in_prompt(&case.prompt, origin, &starts);
    let is_new = |(_, real): &(String, PathBuf)| copied.iter().all(|(_, it)| !real.starts_with(it));
    copied.extend(named.into_iter().filter(is_new).collect::<Vec<_>>());

    let paths: Vec<String> = copied.iter().map(|(path, _)| path.clone()).collect();
    for ((_, real), place) in copied.iter().zip(placement::of(&paths, &case.prompt)) {
        case.add_input(origin, real, &place)?;
        places.push(place);
    }
    case.mention(&places);
    note_placeholders(case);
    Ok(())
}

/// The folders that a path may start from, the likeliest first.
fn starts(origin: &Origin) -> Vec<PathBuf> {
    let Origin { folder, skill, top, .. } = origin;
    let near = [folder.clone(), folder.join("files"), folder.join("fixtures")];
    let far = folder.parent().map(Path::to_owned).into_iter().chain([top.clone()]);
    skill.iter().cloned().chain(near).chain(far).collect()
}

/// Adds `{"path": ..., "content": ...}`, a copy with its place, or paths with their contents.
fn add_described(
    file: Node,
    origin: &Origin,
    starts: &[&Path],
    case: &mut Case,
) -> Result<Vec<String>, String> {
    let place = file.any(&["dest", "destination", "target", "path", "name", "filename"]).text();
    let Some(place) = place else {
        let inline = file.fields().filter(|(path, _)| path.contains(['.', '/']));
        let inline = inline.filter_map(|(path, content)| Some((tidy(path), content.text()?)));
        return inline.map(|(path, text)| case.add_file(&path, &text).map(|()| path)).collect();
    };
    if file.get("content").peek().is_string() {
        case.add_file(&place, &file.get("content").text().unwrap_or_default())?;
    } else {
        let source = file.any(&["source", "src", "path"]).text().unwrap_or_else(|| place.clone());
        case.add_input(origin, &origin.resolve(&source, starts)?, &place)?;
    }
    Ok(vec![tidy(&place)])
}

/// The files beside the evals that a prompt names by a path, though no key lists them.
fn named_in_prompt(prompt: &str, origin: &Origin, starts: &[&Path]) -> Vec<(String, PathBuf)> {
    let is_apart = origin.skill.as_ref().is_none_or(|skill| !skill.starts_with(&origin.folder))
        && origin.folder != origin.top;
    let is_input = |real: &PathBuf| {
        real.starts_with(&origin.folder) && *real != origin.folder && *real != origin.path
    };
    let mut paths: Vec<&str> = placement::paths_in(prompt).filter(|it| it.contains('/')).collect();
    paths.sort_unstable();
    paths.dedup();
    let relative = paths.into_iter().filter(|path| is_apart && !path.starts_with('/'));
    let found = relative.map(|path| (without_parents(path), origin.resolve(path, starts).ok()));
    found.filter_map(|(path, real)| Some((path, real.filter(is_input)?))).collect()
}

fn without_parents(path: &str) -> String {
    tidy(path).trim_start_matches("../").to_owned()
}

/// `{FIXTURE}`, `{{fixture}}` and the like. `${HOME}` is a shell's.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\$?)\{\{? ?(\w+) ?\}\}?").expect("a valid pattern"));

fn fill_placeholder(case: &mut Case, key: &str, place: &str) {
    let fill = |found: &Captures| {
        let name = found[2].to_lowercase();
        let stem = name.trim_end_matches("_path").trim_end_matches("_dir");
        if stem == key.trim_end_matches("_dir") { place.to_owned() } else { found[0].to_owned() }
    };
    case.prompt = PLACEHOLDER.replace_all(&case.prompt, fill).into_owned();
}

fn note_placeholders(case: &mut Case) {
    let is_capitals = |name: &str| name.len() > 2 && !name.contains(char::is_lowercase);
    let mut found = PLACEHOLDER.captures_iter(&case.prompt);
    if let Some(found) = found.find(|found| found[1].is_empty() && is_capitals(&found[2])) {
        case.notes.push(format!("nothing fills `{}` in its prompt", &found[0]));
    }
}
