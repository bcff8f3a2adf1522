//! The folders of `src/` are layers, and each imports only from those below it.

use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// Each layer, with the layers directly below it. `materials` and `execution` make runs, while
/// `provenance` and `analysis` judge them, so neither pair imports the other.
const LAYERS: [(&str, &[&str]); 11] = [
    ("cli", &["report"]),
    ("report", &["workflow"]),
    ("workflow", &["protocol"]),
    ("protocol", &["materials", "provenance"]),
    ("materials", &["execution"]),
    ("provenance", &["analysis"]),
    ("execution", &["format"]),
    ("analysis", &["format"]),
    ("format", &["base"]),
    ("base", &["error"]),
    ("error", &[]),
];

fn may_import(layer: &str, wanted: &str) -> bool {
    let row = LAYERS.iter().find(|(name, _)| *name == layer);
    let (_, below) = row.unwrap_or_else(|| panic!("src/{layer} is not in the table of layers"));
    layer == wanted || below.iter().any(|lower| may_import(lower, wanted))
}

/// The layers that a file's code names, outside its tests. A `{` stands for a list, which hides them.
fn imports(code: &str, depth: usize) -> Vec<String> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let to_the_top = "super::".repeat(depth);
    let path = Regex::new(&format!(r"[^:\w](?:crate::|{to_the_top})(\w+|\{{)")).unwrap();
    path.captures_iter(code).map(|found| found[1].to_owned()).collect()
}

#[test]
fn no_folder_imports_from_a_layer_above_or_beside_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for entry in WalkDir::new(&source) {
        let file = entry.unwrap().into_path();
        let name = file.strip_prefix(&source).unwrap().to_str().unwrap();
        let Some(module) = name.strip_suffix(".rs") else { continue };
        let module: Vec<&str> = module.trim_end_matches("/mod").split('/').collect();
        if module.contains(&"tests") || ["lib", "main"].contains(&module[0]) {
            continue;
        }
        let imported = imports(&fs::read_to_string(&file).unwrap(), module.len());
        let forbidden = imported.iter().filter(|wanted| !may_import(module[0], wanted));
        faults.extend(forbidden.map(|wanted| format!("src/{name} imports `crate::{wanted}`")));
    }

    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_import_against_the_layers_is_noticed() {
    let found = imports("\nuse crate::report::terminal;\nuse super::super::materials;", 2);

    assert_eq!(found, ["report", "materials"]);
    assert!(found.iter().all(|wanted| !may_import("analysis", wanted)));
}
