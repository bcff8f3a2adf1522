//! Telling dependency and build folders from work. Where in doubt, a folder is work.

use std::path::Path;

/// Folder names that only tools use.
const ALWAYS: [&str; 21] = [
    ".angular",
    ".dart_tool",
    ".eggs",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    "__pycache__",
    "bower_components",
    "node_modules",
];

/// Files that a tool leaves at the top of its folder, whatever that is called.
const MARKERS: [&str; 4] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"];

/// Common folder names. Such a folder is a tool's if one of these paths, relative to it, exists.
const TELLTALES: [(&str, &[&str]); 8] = [
    (
        "target",
        &["../Cargo.toml", "../pom.xml", "../build.sbt", "../project.clj", "debug", "release"],
    ),
    (
        "build",
        &[
            "../build.gradle",
            "../build.gradle.kts",
            "../setup.py",
            "../pyproject.toml",
            "../pubspec.yaml",
            "../CMakeLists.txt",
            "build.ninja",
        ],
    ),
    ("dist", &["../package.json", "../setup.py", "../pyproject.toml"]),
    ("vendor", &["modules.txt", "autoload.php", "bundle"]),
    ("venv", &["bin", "lib"]),
    ("obj", &["project.assets.json"]),
    ("_build", &["../mix.exs", "../dune-project", "../conf.py"]),
    (".build", &["../Package.swift"]),
];

/// Where package managers keep their files in a home.
pub const IN_HOME: [&str; 14] = [
    ".cache", ".cargo", ".conda", ".config", ".elan", ".ivy2", ".local", ".m2", ".npm", ".nvm",
    ".pyenv", ".rustup", ".sbt", "go/pkg",
];

/// Those of the generated folders that hold installed packages, and not build output.
const PACKAGES: [&str; 6] =
    [".pnpm-store", ".venv", "bower_components", "node_modules", "vendor", "venv"];

pub fn is_home(folder: &Path) -> bool {
    folder == Path::new("/root") || folder.parent() == Some(Path::new("/home"))
}

/// Whether a generated folder holds installed packages.
pub fn holds_packages(folder: &Path) -> bool {
    PACKAGES.iter().any(|name| folder.ends_with(name))
        || ["pyvenv.cfg", "conda-meta"]
            .iter()
            .any(|marker| folder.join(marker).symlink_metadata().is_ok())
}

pub fn is_generated(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let telltales =
        TELLTALES.iter().filter(|(word, _)| *word == name).flat_map(|(_, paths)| *paths);
    ALWAYS.contains(&name.as_ref())
        || name.ends_with(".egg-info")
        || MARKERS.iter().chain(telltales).any(|path| folder.join(path).symlink_metadata().is_ok())
}
