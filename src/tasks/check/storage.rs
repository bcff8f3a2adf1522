//! Whether a clone of the collection will hold the suite byte for byte. Paths are relative to the suite.

use std::collections::HashMap;

use ignore::gitignore::GitignoreBuilder;
use unicode_normalization::UnicodeNormalization;

use super::finding::{Kind, TaskFinding};
use crate::base::files::Tree;
use crate::format::task::{ENVIRONMENT, Suite};

const HOSTED_FILE_BYTES: usize = 100 << 20;

pub fn find(suite: &Suite) -> Vec<TaskFinding> {
    let mut findings = if suite.on_disk { left_on_disk(suite) } else { Vec::new() };
    findings.extend(suite.ignored.iter().map(|path| {
        let fault = "is ignored by git, so it is not part of the suite";
        TaskFinding::new(false, Kind::NotStorable, path, fault)
            .help("if the task needs it, and it may be published, `git add --force` it")
    }));
    findings.retain(|finding| !suite.passed_over.iter().any(|task| finding.path.starts_with(task)));
    findings.extend(rewritten(&suite.files));
    let mut folded = HashMap::new();
    for (path, entry) in suite.files.iter() {
        let mut report = |fails, fault: &str, fix: &str| {
            findings.push(TaskFinding::new(fails, Kind::NotStorable, path, fault).help(fix))
        };
        if let Some(twin) = folded.insert(path.to_lowercase().nfc().collect::<String>(), path) {
            report(
                true,
                &format!("and `{twin}` are one file on macOS and Windows"),
                "rename one, or create it in setup.sh",
            );
        }
        if path.split('/').any(|part| {
            ["git~1", ".git"].contains(&part.trim_end_matches(['.', ' ']).to_lowercase().as_str())
        }) {
            report(true, "has a name that git refuses", "rename it, or create it in setup.sh");
        } else if path.split('/').any(is_refused_by_windows) {
            report(
                false,
                "has a name that Windows cannot check out",
                "rename it, or create it in setup.sh",
            );
        }
        if entry.bytes.len() > HOSTED_FILE_BYTES {
            report(
                false,
                "is larger than the 100 MiB that GitHub accepts",
                "fetch or generate it in setup.sh",
            );
        }
    }
    findings
}

/// Finds what git cannot store, and reading the suite skipped: nested repositories and empty folders.
fn left_on_disk(suite: &Suite) -> Vec<TaskFinding> {
    let mut findings = Vec::new();
    let mut walk = walkdir::WalkDir::new(&suite.folder).min_depth(1).into_iter();
    while let Some(Ok(found)) = walk.next() {
        let (name, is_folder) = (found.file_name().to_string_lossy(), found.file_type().is_dir());
        let path = found.path().strip_prefix(&suite.folder).unwrap_or(found.path());
        let in_environment =
            found.depth() > 2 && path.iter().nth(1).is_some_and(|part| part == ENVIRONMENT);
        // A private suite may well be a repository of its own.
        if name == ".git" && found.depth() > 1 {
            let finding = TaskFinding::failure(
                Kind::NotStorable,
                path,
                "is a repository inside the suite, which git cannot store",
            );
            findings
                .push(finding.help("remove it; setup.sh can make one, or clone it from a bundle"));
        }
        if is_folder && Tree::is_litter(&name) {
            walk.skip_current_dir();
        } else if is_folder
            && in_environment
            && found.path().read_dir().is_ok_and(|mut entries| entries.next().is_none())
        {
            let finding = TaskFinding::warning(
                Kind::NotStorable,
                path,
                "is an empty folder, which git cannot store and the agent will not get",
            );
            findings.push(finding.help("put a .gitkeep in it, or create it in setup.sh"));
        }
    }
    findings.sort_by(|a, b| a.path.cmp(&b.path));
    findings
}

/// Finds files whose bytes git would change, since a task's own .gitattributes overrules the collection's.
fn rewritten(files: &Tree) -> Vec<TaskFinding> {
    let mut findings = Vec::new();
    for (path, entry) in files.iter() {
        let Some(folder) = path.strip_suffix("/.gitattributes") else { continue };
        let below = files.below(folder);
        for (index, line) in entry.text().unwrap_or_default().lines().enumerate() {
            let mut words = line.split_whitespace();
            let mut builder = GitignoreBuilder::new(".");
            let Some(Ok(pattern)) = words
                .next()
                .and_then(|pattern| Some(builder.add_line(None, pattern).ok()?.build()))
            else {
                continue;
            };
            let attributes: Vec<&str> = words.collect();
            let has = |starts: &[&str]| {
                attributes
                    .iter()
                    .any(|attribute| starts.iter().any(|start| attribute.starts_with(start)))
            };
            let changed = below
                .iter()
                .filter(|(name, _)| pattern.matched(name, false).is_ignore())
                .find(|(_, file)| {
                    let holds = |part: &str| file.text().is_some_and(|text| text.contains(part));
                    has(&["filter=", "working-tree-encoding="])
                        || (has(&["ident"]) && holds("$Id"))
                        || (has(&["eol=crlf"]) && holds("\n"))
                        || (has(&["text", "eol="]) && holds("\r\n"))
                });
            findings.extend(changed.map(|(name, _)| {
                let finding = TaskFinding::failure(
                    Kind::NotStorable,
                    path,
                    format!(
                        "makes git change the bytes of `{name}`, so a clone would hold another task"
                    ),
                );
                TaskFinding { line: Some(index + 1), ..finding }
                    .help("store it under another name, and rename it in setup.sh")
            }));
        }
    }
    findings
}

fn is_refused_by_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).to_lowercase();
    let is_port = stem.len() == 4
        && (stem.starts_with("com") || stem.starts_with("lpt"))
        && stem.ends_with(|c: char| c.is_ascii_digit());
    is_port
        || ["aux", "con", "nul", "prn"].contains(&stem.as_str())
        || name.ends_with(['.', ' '])
        || name.contains(|c: char| c.is_ascii_control() || r#"<>:"\|?*"#.contains(c))
}
