//! Passing folders between our user and a container's, by scripts that root runs in the plain image.

use std::ffi::OsString;
use std::path::Path;

use super::attributes::{Attributes, LIST};
use super::launch::{CONTROL, SCRIPT};
use super::{Image, NO_NETWORK, ROOT, control_mount, write_control};
use crate::base::files;
use crate::error::Result;
use crate::runner::sandbox::Scratch;
use crate::runner::sandbox::process::Mount;

/// Where the folder appears that gets a copy of the image's files.
const COPY: &str = "/run/copy";

impl Image {
    /// Copies a folder of the image to the new folder `to`, which stays empty if there is none.
    ///
    /// An engine's own `cp` loses owners, and Docker's fails on a read-only folder or a link that leads outside.
    pub fn copy_out(&mut self, folder: &str, to: &Path) -> Result<()> {
        files::create_folder(to)?;
        let script = format!(
            "cd \"$1\" 2>/dev/null || exit 0\n{LIST}\ncp -RP . {COPY} && chmod -R u+rwX {COPY}\n\
             copied=$?\nset -- {COPY}\n{} && exit $copied",
            giving_back()
        );
        let copy = Mount { host: to.to_owned(), at: COPY.into(), writable: true };
        let listing = self.as_root(script.as_bytes(), &[&copy], [folder.into()])?;
        self.attributes = Attributes::parse(&listing).of_image();
        Ok(())
    }

    /// Gives the writable mounts to `user`, and the first of them, the workspace, its attributes.
    pub(super) fn hand_over(
        &self,
        mounts: &[Mount],
        user: &str,
        attributes: &Attributes,
    ) -> Result<()> {
        let mounts = writable(mounts);
        let restoring = attributes.restoring(&Attributes::on_disk(&mounts[0].host), is_root(user));
        let is_theirs = is_root(user) && self.engine.is_root_us();
        if is_theirs && restoring.is_empty() {
            return Ok(());
        }
        let giving = b"owner=$1; shift; chown -hR \"$owner\" \"$@\" && cd \"$1\" || exit\n";
        let script = [giving, &restoring[..], b"exit 0"].concat();
        let owner = if is_root(user) { "0:0" } else { user };
        self.as_root(&script, &mounts, [owner.into()].into_iter().chain(paths(&mounts))).map(drop)
    }

    /// Gives the writable mounts back to us, and returns the attributes that the workspace had.
    pub(super) fn take_back(&self, mounts: &[Mount]) -> Result<Attributes> {
        let mounts = writable(mounts);
        if self.engine.is_root_us() {
            let mut found: Vec<_> =
                mounts.iter().map(|mount| Attributes::on_disk(&mount.host)).collect();
            if found.iter().all(Attributes::are_all_roots) {
                return Ok(found.swap_remove(0));
            }
        }
        let script = format!("cd \"$1\" && {LIST}\n{}", giving_back());
        Ok(Attributes::parse(&self.as_root(script.as_bytes(), &mounts, paths(&mounts))?))
    }

    /// Runs a script in a container that is thrown away, and returns what it printed.
    fn as_root(
        &self,
        script: &[u8],
        mounts: &[&Mount],
        args: impl IntoIterator<Item = OsString>,
    ) -> Result<Vec<u8>> {
        let control = Scratch::new()?;
        write_control(&control, &[(SCRIPT, script)])?;
        let mut words: Vec<OsString> = vec!["run".into(), "--rm".into(), NO_NETWORK.into()];
        words.extend(self.flags(ROOT, mounts.iter().copied().chain([&control_mount(&control)]))?);
        words.extend([self.runnable.clone().into(), format!("{CONTROL}/{SCRIPT}").into()]);
        self.engine.output(words.into_iter().chain(args))
    }
}

pub fn is_root(user: &str) -> bool {
    matches!(user.split(':').next(), Some(ROOT | "root"))
}

/// Gives a script's arguments to us. We own the control folder, whatever our user is called inside.
fn giving_back() -> String {
    format!("chown -hR $(stat -c %u:%g {CONTROL}) \"$@\"")
}

fn writable(mounts: &[Mount]) -> Vec<&Mount> {
    mounts.iter().filter(|mount| mount.writable).collect()
}

fn paths(mounts: &[&Mount]) -> Vec<OsString> {
    mounts.iter().map(|mount| mount.at.clone().into()).collect()
}
