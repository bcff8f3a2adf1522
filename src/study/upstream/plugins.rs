//! Which plugin in a repository the user means: users install a plugin whole, so it is audited whole.

use super::listing::Listing;
use super::search::{TOP, candidates, last, listed};
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::part::Part;
use crate::format::skill::plugin::{MANIFEST, Plugin};

/// The folder of the one plugin that `place` names or holds. `None` leaves it to the search for a skill.
pub fn one_plugin(listing: &Listing, place: Option<&str>, url: &str) -> Result<Option<String>> {
    let Ok(real) = listing.resolve(place.unwrap_or_default().trim_matches('/')) else {
        return Ok(None);
    };
    let all = folders(listing);
    let skills = candidates(listing, "");
    let is_missing =
        !real.is_empty() && listing.below(&real).next().is_none() && !listing.is_file(&real);
    let names_skill = is_missing && skills.iter().any(|skill| last(skill) == last(&real));
    let is_meant = |plugin: &&&str| match is_missing {
        true => !names_skill && last(plugin) == last(&real),
        false => holds(&real, plugin),
    };
    let mut found: Vec<&str> = all.iter().filter(is_meant).copied().collect();
    // A plugin inside another is a sample or a fixture.
    let outer = found.clone();
    found.retain(|plugin| !outer.iter().any(|other| other != plugin && holds(other, plugin)));
    let is_loose = |skill: &&String| {
        !is_missing && holds(&real, skill) && !found.iter().any(|plugin| holds(plugin, skill))
    };
    let has_loose_skills = skills.iter().any(|skill| is_loose(&skill) && !skill.starts_with('.'));
    match found[..] {
        [] => Ok(None),
        [only] if !has_loose_skills => {
            let only = if only.is_empty() { TOP } else { only };
            let parts =
                read(listing, only).map_err(|error| super::within(error, url, only))?.parts();
            Ok((!matches!(parts[..], [] | [(Part::Skills, 1)])).then(|| only.to_owned()))
        }
        [_] => Ok(None),
        [first, ..] => {
            Err(Error::new(format!("{url} holds {} plugins:{}", found.len(), listed(&found))).help(
                format!(
                    "choose one, as in `--path {}`, or name one skill in it",
                    text::shell_word(first)
                ),
            ))
        }
    }
}

/// What else the plugin around the skill at `path` has, in words.
pub fn rest_of_plugin(listing: &Listing, path: &str) -> Option<String> {
    let folder = folders(listing)
        .into_iter()
        .filter(|plugin| holds(plugin, path))
        .max_by_key(|it| it.len())?;
    let plugin = read(listing, folder).ok()?;
    let inside = path[folder.len()..].trim_start_matches('/');
    plugin.members_of(Part::Skills).find(|member| member.path == inside)?;
    let others = plugin
        .parts()
        .into_iter()
        .map(|(part, number)| (part, number - usize::from(part == Part::Skills)));
    let others: Vec<String> = others
        .filter(|(_, number)| *number > 0)
        .map(|(part, number)| part.counted(number))
        .collect();
    (!others.is_empty()).then(|| {
        format!(
            "the rest of the plugin `{}`: {}",
            plugin.name().unwrap_or(folder),
            others.join(", ")
        )
    })
}

fn read(listing: &Listing, folder: &str) -> Result<Plugin> {
    Plugin::read(&listing.content(folder)?.files, None)
}

/// The folder of each plugin. The top is the empty path.
fn folders(listing: &Listing) -> Vec<&str> {
    let folders = listing.below("").filter_map(|path| path.strip_suffix(MANIFEST));
    folders
        .filter_map(
            |folder| if folder.is_empty() { Some(folder) } else { folder.strip_suffix('/') },
        )
        .collect()
}

fn holds(folder: &str, path: &str) -> bool {
    std::path::Path::new(path).starts_with(folder)
}
