//! Which skill in a repository the user means.

use std::collections::BTreeSet;

use super::listing::Listing;
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::skill::MAIN_FILE;
use crate::format::skill::{is_main_file, is_rules_file};

pub(super) const TOP: &str = ".";
const MOST_LISTED: usize = 30;

/// The path of the one skill folder or rules file at or below `place`, which may also be a skill's name.
pub fn one_skill(listing: &Listing, place: Option<&str>, url: &str) -> Result<String> {
    let typed = place.unwrap_or_default().trim_matches('/');
    let real = listing.resolve(typed).map_err(|error| super::within(error, url, typed))?;
    if listing.is_file(&real) {
        return Ok(if is_main_file(&real) { folder_of(&real).to_owned() } else { real });
    }
    let mut found = candidates(listing, &real);
    let itself = if real.is_empty() { TOP } else { &real };
    if place.is_some() && found.contains(itself) {
        return Ok(itself.to_owned());
    }
    let here = if real.is_empty() { url.to_owned() } else { format!("`{typed}` in {url}") };
    if !real.is_empty() && listing.below(&real).next().is_none() {
        let everywhere = candidates(listing, "");
        found = everywhere.iter().filter(|path| last(path) == last(&real)).cloned().collect();
        if found.is_empty() {
            let near = text::nearest(last(&real), everywhere.iter().map(|path| last(path)));
            let help = near.map_or("leave out `--path` to see its skills".into(), |near| {
                format!("did you mean `--path {}`?", text::shell_word(near))
            });
            return Err(Error::new(format!("there is no {here}")).help(help));
        }
    }

    // Publishers keep one copy for each agent's folder.
    let digest = |path: &String| listing.content(path).ok().map(|content| content.files.digest());
    let Some(plainest) = found.iter().min_by_key(|path| (path.starts_with('.'), path.len())) else {
        return Err(Error::new(format!(
            "{here} holds no {MAIN_FILE} and no rules file such as AGENTS.md"
        ))
        .help("name the skill's file with `--path`, or another branch with `--ref`"));
    };
    let own = digest(plainest);
    if found.len() == 1 || (own.is_some() && found.iter().all(|path| digest(path) == own)) {
        return Ok(plainest.clone());
    }
    let paths: Vec<&str> = found.iter().map(String::as_str).collect();
    Err(Error::new(format!("{here} holds {} skills:{}", found.len(), listed(&paths)))
        .help(format!("choose one, as in `--path {}`", text::shell_word(plainest))))
}

/// The first of these paths, each on a new line.
pub(super) fn listed(paths: &[&str]) -> String {
    let more =
        (paths.len() > MOST_LISTED).then(|| format!("and {} more", paths.len() - MOST_LISTED));
    let lines = paths.iter().take(MOST_LISTED).map(|path| text::one_line(path)).chain(more);
    lines
        .map(|line| {
            format!(
                "
    {line}"
            )
        })
        .collect()
}

/// The skills below `folder`, or else its rules files. Beside skills, a rules file is for their developers.
pub(super) fn candidates(listing: &Listing, folder: &str) -> BTreeSet<String> {
    let main_files = listing.below(folder).filter(|path| is_main_file(path));
    let is_alias =
        |path: &str| listing.resolve(path).is_ok_and(|real| real != path && is_main_file(&real));
    let (aliases, originals): (Vec<&str>, Vec<&str>) = main_files.partition(|path| is_alias(path));
    let skills = if originals.is_empty() { aliases } else { originals };
    if skills.is_empty() {
        return listing
            .below(folder)
            .filter(|path| is_rules_file(path))
            .map(str::to_owned)
            .collect();
    }
    skills.into_iter().map(|path| folder_of(path).to_owned()).collect()
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(TOP, |(folder, _)| folder)
}

pub(super) fn last(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
