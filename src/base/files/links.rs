//! Follows the symbolic links in a path, wherever the files are kept.

use crate::error::Result;

/// What one part of a path is.
pub enum Step {
    /// A link, with its target.
    Link(String),
    Plain,
    /// Something that a path cannot go through, so that it ends here.
    End,
}

/// Where a path leads.
pub enum Followed {
    /// A path with no link in it. It may name nothing.
    To(String),
    Outside,
    /// It goes in a circle, or through more links than the limit.
    TooManyLinks,
}

/// Follows at most `limit` links in a `/`-separated path. `step` is asked about each part in turn,
/// by its path with no link in it.
pub fn follow(
    path: &str,
    limit: usize,
    mut step: impl FnMut(&str) -> Result<Step>,
) -> Result<Followed> {
    let (mut real, mut rest, mut links) = (Vec::new(), Vec::new(), 0);
    let mut target = Some(path.to_owned());
    loop {
        match target.take() {
            Some(target) if target.starts_with('/') => return Ok(Followed::Outside),
            Some(_) if links > limit => return Ok(Followed::TooManyLinks),
            Some(target) => rest.extend(target.rsplit('/').map(str::to_owned)),
            None => {}
        }
        let Some(part) = rest.pop() else { return Ok(Followed::To(real.join("/"))) };
        match part.as_str() {
            "" | "." => {}
            ".." if real.is_empty() => return Ok(Followed::Outside),
            ".." => drop(real.pop()),
            _ => {
                real.push(part);
                match step(&real.join("/"))? {
                    Step::Link(to) => (target, links, _) = (Some(to), links + 1, real.pop()),
                    Step::Plain => {}
                    Step::End => rest.clear(),
                }
            }
        }
    }
}

impl super::Tree {
    /// Where a path leads through the tree's own links.
    pub fn follow(&self, path: &str, limit: usize) -> Result<Followed> {
        follow(path, limit, |part| {
            let link = self.get(part).filter(|entry| entry.mode == super::Mode::Link);
            Ok(link.map_or(Step::Plain, |link| {
                Step::Link(String::from_utf8_lossy(&link.bytes).into())
            }))
        })
    }
}
