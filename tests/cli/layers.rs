//! The folders of `src/` are layers, and each imports only from those below it.

use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// Each layer, with the layers directly below it. `runner` makes runs and `receipt` judges them,
/// so neither imports the other.
const LAYERS: [(&str, &[&str]); 13] = [
    ("cli", &["report"]),
    ("report", &["study", "analyze"]),
    ("study", &["tasks", "receipt"]),
    ("analyze", &["receipt"]),
    ("tasks", &["runner", "placebo"]),
    ("runner", &["format"]),
    ("receipt", &["rule", "placebo", "history"]),
    ("history", &["format"]),
    ("placebo", &["format"]),
    ("rule", &["format"]),
    ("format", &["base"]),
    ("base", &["error"]),
    ("error", &[]),
];

fn may_import(layer: &str, wanted: &str) -> bool {
    let row = LAYERS.iter().find(|(name, _)| *name == layer);
    let (_, below) = row.unwrap_or_else(|| panic!("src/{layer} is not in the table of layers"));
    layer == wanted || below.iter().any(|lower| may_import(lower, wanted))
}

/// The layers that a file's code names. A `{` stands for a list, which hides them.
fn imports(code: &str, depth: usize) -> Vec<String> {
    let to_the_top = "super::".repeat(depth);
    let path = Regex::new(&format!(r"[^:\w](?:crate::|{to_the_top})(\w+|\{{)")).unwrap();
    path.captures_iter(code).map(|found| found[1].to_owned()).collect()
}

/// A file of `src/`, without its tests.
struct SourceFile {
    /// Its module's path, such as `["rule", "plan"]`.
    module: Vec<String>,
    code: String,
}

fn source_files() -> Vec<SourceFile> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = Vec::new();
    for entry in WalkDir::new(&source) {
        let file = entry.unwrap().into_path();
        let name = file.strip_prefix(&source).unwrap().to_str().unwrap();
        let Some(module) = name.strip_suffix(".rs") else { continue };
        let module: Vec<&str> = module.trim_end_matches("/mod").split('/').collect();
        if module.contains(&"tests") || ["lib", "main"].contains(&module[0]) {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        files.push(SourceFile { module: module.into_iter().map(String::from).collect(), code });
    }
    files
}

/// The modules in which a pattern is found, of those whose path `is_searched` holds of.
fn modules_with(pattern: &str, is_searched: impl Fn(&[String]) -> bool) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let mut files = source_files();
    files.retain(|file| is_searched(&file.module) && pattern.is_match(&file.code));
    files.iter().map(|file| file.module.join("::")).collect()
}

#[test]
fn no_folder_imports_from_a_layer_above_or_beside_it() {
    let mut faults = Vec::new();
    for SourceFile { module, code } in source_files() {
        let imported = imports(&code, module.len());
        let forbidden = imported.iter().filter(|wanted| !may_import(&module[0], wanted));
        let name = module.join("::");
        faults.extend(forbidden.map(|wanted| format!("{name} imports `crate::{wanted}`")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_import_against_the_layers_is_noticed() {
    let found = imports("\nuse crate::report::terminal;\nuse super::super::runner;", 2);
    assert_eq!(found, ["report", "runner"]);
    assert!(found.iter().all(|wanted| !may_import("receipt", wanted)));
}

#[test]
fn receipt_starts_no_process() {
    const PROCESS: &str = r"std::process|\bRemote\b";
    let is_below = |module: &[String]| may_import("receipt", &module[0]) && module[0] != "base";
    assert_eq!(modules_with(PROCESS, is_below), [""; 0]);
    assert!(!modules_with(PROCESS, |module| module[0] == "runner").is_empty());
}

#[test]
fn rule_reads_and_writes_nothing() {
    const IO: &str = r"std::(fs|io|env|net|path)|base::(files|git|http)|\bCollection\b|println!";
    assert_eq!(modules_with(IO, |module| module[0] == "rule"), [""; 0]);
    assert!(!modules_with(IO, |module| module[0] == "history").is_empty());
}

#[test]
fn only_the_rules_name_a_rule() {
    const RULE: &str = r"RuleVersion::\w";
    let may_name = |module: &[String]| {
        module[0] == "rule" || module.starts_with(&["format", "versions"].map(String::from))
    };
    assert_eq!(modules_with(RULE, |module| !may_name(module)), [""; 0]);
    assert!(!modules_with(RULE, may_name).is_empty());
}
