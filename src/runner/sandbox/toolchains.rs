//! Making the programs on `PATH` work without showing the home that they are installed in.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::view::{self, View};

/// What the programs in a `bin` folder load from beside it. Settings and sign-ins lie elsewhere.
const BESIDE_BIN: &[&str] = &["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];
/// What marks a folder that holds a toolchain and nothing else: a version manager, conda,
/// Homebrew, Go, a JDK, Volta.
const WHOLE_TOOLCHAIN: &[&str] =
    &["shims", "conda-meta", "Cellar", "pkg/tool", "lib/modules", "tools/image"];

/// Variables by which a toolchain finds itself once `HOME` is another folder, with their defaults.
const LOCATIONS: &[(&str, Option<&str>)] = &[
    ("RUSTUP_HOME", Some(".rustup")),
    ("PYENV_ROOT", Some(".pyenv")),
    ("RBENV_ROOT", Some(".rbenv")),
    ("ASDF_DATA_DIR", Some(".asdf")),
    ("MISE_DATA_DIR", Some(".local/share/mise")),
    ("MISE_GLOBAL_CONFIG_FILE", None),
    ("VOLTA_HOME", Some(".volta")),
    ("JAVA_HOME", None),
    ("GOROOT", None),
    ("DOTNET_ROOT", None),
];
const VERSIONS: &[&str] = &["RUSTUP_TOOLCHAIN", "PYENV_VERSION", "RBENV_VERSION"];

/// The variables that every process starts with.
pub struct Toolchains {
    pub variables: Vec<(&'static str, OsString)>,
}

impl Toolchains {
    /// Shows what the user's programs need.
    pub fn find(view: &mut View) -> Self {
        let mut finder = Finder::new(view);
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut folders: Vec<PathBuf> = std::env::split_paths(&path).collect();
        folders.retain(|folder| folder.is_absolute() && finder.folder_on_path(folder));
        for usual in ["/usr/bin", "/bin"].map(PathBuf::from) {
            if !folders.contains(&usual) {
                folders.push(usual);
            }
        }
        let mut variables = vec![("PATH", std::env::join_paths(folders).unwrap_or(path))];
        let home = view::home();
        for (name, usual) in LOCATIONS {
            let usual = || Some(home.as_ref()?.join((*usual)?));
            let location = std::env::var_os(name).map(PathBuf::from).or_else(usual);
            let shown = location.filter(|location| view.offer(location));
            variables.extend(shown.map(|location| (*name, location.into())));
        }
        // Python looks for what `pip install --user` installed below the home.
        let user_base = home.map(|home| home.join(".local"));
        let user_base = user_base.filter(|base| view.shows(&base.join("lib")));
        variables.extend(user_base.map(|base| ("PYTHONUSERBASE", base.into())));
        variables.extend(VERSIONS.iter().filter_map(|name| Some((*name, std::env::var_os(name)?))));
        Self { variables }
    }
}

pub struct Finder<'a> {
    view: &'a mut View,
    visited: BTreeSet<PathBuf>,
}

impl<'a> Finder<'a> {
    pub fn new(view: &'a mut View) -> Self {
        Self { view, visited: BTreeSet::new() }
    }

    /// Shows a path that a process names. A program gets its package, and a script its interpreter.
    pub fn named_path(&mut self, path: &Path) {
        self.program(path);
        self.view.offer(path);
        if let Some(interpreter) = interpreter(path) {
            self.program(&interpreter);
        }
    }

    fn folder_on_path(&mut self, folder: &Path) -> bool {
        let Ok(real) = folder.canonicalize() else { return false };
        let prefix = real.parent().unwrap_or(&real);
        // Installed packages are not evidence, so they are shown even inside the collection.
        if prefix.ends_with("node_modules") {
            self.view.show(prefix);
        } else if prefix.join("pyvenv.cfg").is_file() {
            for part in BESIDE_BIN.iter().map(|name| prefix.join(name)).chain([real.clone()]) {
                self.view.show(&part);
            }
        }
        if !self.view.offer(folder) {
            return false;
        }
        // The system's own folders are large, and link only to the system.
        let is_system = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"].map(Path::new).contains(&&*real);
        if !is_system && self.visited.insert(real.clone()) {
            if ["bin", "sbin", "shims"].iter().any(|name| real.ends_with(name)) {
                self.installation(prefix);
            }
            for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                    self.program(&entry.path());
                }
            }
        }
        true
    }

    fn installation(&mut self, prefix: &Path) {
        if view::home().is_some_and(|home| home.starts_with(prefix)) {
            return;
        }
        if WHOLE_TOOLCHAIN.iter().any(|mark| prefix.join(mark).exists()) {
            self.view.offer(prefix);
        }
        // Programs keep their sign-ins in `~/.local/share`.
        let parts = BESIDE_BIN.iter().map(|name| prefix.join(name));
        for part in parts.filter(|part| !part.ends_with(".local/share")) {
            self.view.offer(&part);
        }
    }

    /// Shows a program that may be a link into a package, as pipx, uv and npm make them.
    fn program(&mut self, program: &Path) {
        let Ok(real) = program.canonicalize() else { return };
        let Ok(found) = real.metadata() else { return };
        let was_shown = self.view.shows(&real);
        if !is_executable(&found) || !self.view.offer(program) {
            return;
        }
        if let Some(packages) = real.ancestors().filter(|up| up.ends_with("node_modules")).last() {
            self.view.offer(packages);
        }
        let in_venv = |folder: &&Path| folder.with_file_name("pyvenv.cfg").is_file();
        let has_libraries =
            |folder: &&Path| folder.ends_with("bin") && folder.with_file_name("lib").is_dir();
        let own = real.parent().filter(|folder| !was_shown && has_libraries(folder));
        for folder in own.into_iter().chain(program.parent().filter(in_venv)) {
            self.folder_on_path(folder);
        }
    }
}

fn is_executable(found: &fs::Metadata) -> bool {
    found.is_file() && std::os::unix::fs::MetadataExt::mode(found) & 0o111 != 0
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    first_line(script)?.split_whitespace().next().map(PathBuf::from)
}

/// What follows `#!` in a script.
pub fn first_line(script: &Path) -> Option<String> {
    let mut head = Vec::new();
    let file = script.is_file().then(|| fs::File::open(script).ok())??;
    file.take(256).read_to_end(&mut head).ok()?;
    String::from_utf8_lossy(head.strip_prefix(b"#!")?).lines().next().map(str::to_owned)
}
