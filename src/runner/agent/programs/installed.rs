//! Finding an agent's program, and its version.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::error::{Error, IoContext, Result};
use crate::runner::agent::ending;
use crate::runner::sandbox::{Process, Sandbox, Scratch, Termination};

/// How an agent's program is installed and signed in.
#[derive(Clone, Copy, Debug)]
pub struct Package {
    pub program: &'static str,
    pub npm_name: &'static str,
    /// The version that the tests drive.
    pub tested: &'static str,
    /// Variables that hold its key. One is enough.
    pub keys: &'static [&'static str],
    pub sign_in: &'static str,
}

/// Changes when a file is replaced: its inode and the time of its last change.
type Stamp = (u64, i64, i64);

pub struct Installed {
    pub path: PathBuf,
    package: Package,
    known: Mutex<Option<(Stamp, String)>>,
}

impl Installed {
    pub fn find(package: Package) -> Result<Self> {
        let path = which::which(package.program).map_err(|_| {
            Error::new(format!("`{}` is not on PATH", package.program))
                .help(format!("run `npm install -g {}`", package.npm_name))
        })?;
        Ok(Self { path, package, known: Mutex::default() })
    }

    /// The program's version. It is cached until the file changes, since asking takes seconds.
    pub fn version(&self) -> Result<String> {
        let file = self.path.metadata().cannot("read", &self.path)?;
        let stamp = (file.ino(), file.ctime(), file.ctime_nsec());
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        match known.as_ref().filter(|(then, _)| *then == stamp) {
            Some((_, version)) => Ok(version.clone()),
            None => Ok(known.insert((stamp, self.ask_version()?)).1.clone()),
        }
    }

    fn ask_version(&self) -> Result<String> {
        let (folder, sandbox) = (Scratch::new()?, Sandbox::start(&[]));
        let finished = Process::new(&self.path, folder.path())
            .args(["--version"])
            .reading([&self.path])
            .timeout(Duration::from_secs(120))
            .run(&sandbox.unwrap_or_else(|_| Sandbox::none()))?;
        if finished.exit == Termination::Interrupted {
            return Err(crate::base::interrupt::error());
        }
        let said = String::from_utf8_lossy(&finished.stdout);
        let number = said
            .split_whitespace()
            .map(|word| word.trim_start_matches('v').trim_end_matches('.'))
            .find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'));
        number.filter(|_| finished.exit.success()).map(str::to_owned).ok_or_else(|| {
            let said =
                ending::last_words(finished.exit, &String::from_utf8_lossy(&finished.stderr));
            Error::new(format!("does not tell its version: {said}")).at(&self.path).help(format!(
                "install it again with `npm install -g {}`, and let its install script run",
                self.package.npm_name
            ))
        })
    }
}
