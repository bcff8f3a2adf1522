//! A third party's skill: found, pinned, and fetched again by its pin.

mod clone;
mod licence;
mod listing;
mod marketplace;
mod plugins;
mod recognise;
mod search;

use std::path::{Path, PathBuf};

use crate::base::files::{self, Tree};
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::collection::{Collection, LocalState};
use crate::format::skill::address::{self, Address};
use crate::format::skill::{Skill, is_rules_file};
use crate::format::study::terms::Upstream;
use crate::rule::figures;
use listing::Listing;

/// A skill as it was found at an address.
pub struct Found {
    pub source: Upstream,
    pub skill: Skill,
    /// A lone file such as AGENTS.md, which agents always have in context.
    pub is_rules_file: bool,
    /// The licence and copyright notices that a copy has to carry.
    pub notice: String,
}

/// Finds the one skill or plugin at the address that the user typed. Nothing stays on the disk.
pub fn find(typed: &str, reference: Option<&str>, path: Option<&str>) -> Result<Found> {
    let (url, listing, place) = match Address::parse(typed, reference.is_some())? {
        Address::Folder(folder) => {
            (address::shown(&folder), Listing::of_folder(&folder, None)?, None)
        }
        Address::File { folder, name } => {
            (address::shown(&folder), Listing::of_folder(&folder, Some(&name))?, Some(name))
        }
        Address::Repository { url, path } => {
            let listing = clone::at(&url, reference)?;
            (url, listing, path)
        }
        Address::Link { url, rest } => {
            let (linked, path) = clone::split_link(&url, &rest)?;
            let listing = clone::at(&url, Some(reference.unwrap_or(&linked)))?;
            (url, listing, path)
        }
    };
    let place: Vec<&str> = place.as_deref().into_iter().chain(path).collect();
    let place = (!place.is_empty()).then(|| place.join("/"));
    let (path, left_out) = locate(&listing, place.as_deref(), &url)?;

    let content =
        marketplace::content(&listing, &path).map_err(|error| within(error, &url, &path))?;
    let skill = Skill::from_tree(content.files, &fallback_name(&url, &path))
        .map_err(|error| within(error, &url, &path))?;
    let licensing = licence::of(&listing, &content.origins, skill.frontmatter().get("license"))?;
    let source = Upstream {
        url,
        commit: listing.commit(),
        path,
        digest: skill.files().digest(),
        licence: licensing.id,
        may_copy: licensing.may_copy,
        left_out,
    };
    Ok(Found { source, skill, is_rules_file: content.is_lone_file, notice: licensing.notice })
}

/// The path of the plugin or skill that `place` means. For one skill of a plugin, also what else that has.
fn locate(listing: &Listing, place: Option<&str>, url: &str) -> Result<(String, Option<String>)> {
    let is_name = |name: &&str| !listing.is_file(name) && listing.below(name).next().is_none();
    let listed = place.filter(is_name).map(|name| marketplace::path_of(listing, name));
    let listed = listed.transpose()?.flatten();
    if let Some(path) = listed.clone().filter(|path| marketplace::defines(path)) {
        return Ok((path, None));
    }
    let place = listed.as_deref().or(place);
    if let Some(plugin) = plugins::one_plugin(listing, place, url)? {
        return Ok((plugin, None));
    }
    let path = search::one_skill(listing, place, url).map_err(|error| {
        let names = marketplace::names(listing);
        match error.help.clone().filter(|_| !names.is_empty()) {
            Some(help) => error
                .help(format!("{help}; `--path` also takes a plugin: {}", figures::names(&names))),
            None => error,
        }
    })?;
    let left_out = plugins::rest_of_plugin(listing, &path);
    Ok((path, left_out))
}

/// The pinned skill, from this machine's cache or else from its source.
pub fn skill(collection: &Collection, source: &Upstream) -> Result<Skill> {
    if let Some(skill) = cached(collection, source)? {
        return Ok(skill);
    }
    let Upstream { url, path, .. } = source;
    let listing = match &source.commit {
        Some(commit) => clone::pinned(url, commit)?,
        None => Listing::of_folder(&collection.path(files::expand_home(url)), Some(path))?,
    };
    let skill = marketplace::content(&listing, path)
        .and_then(|content| Skill::from_tree(content.files, &fallback_name(url, path)))
        .map_err(|error| within(error, url, path))?;
    if skill.files().digest() != source.digest {
        let fault =
            format!("is not the skill that was pinned, whose digest is {}", source.digest.short());
        let error = Error::new(fault)
            .help("restore those files, or start a new study with `sugarpill audit`");
        return Err(within(error, url, path));
    }
    keep(collection, &skill)?;
    Ok(skill)
}

/// The pinned skill, if this machine has it. A damaged copy counts as none.
pub fn cached(collection: &Collection, source: &Upstream) -> Result<Option<Skill>> {
    let files =
        Tree::read(&collection.local_path(LocalState::Upstream).join(source.digest.to_string()))
            .ok();
    let name = fallback_name(&source.url, &source.path);
    let intact = files.filter(|files| files.digest() == source.digest);
    intact.map(|files| Skill::from_tree(files, &name)).transpose()
}

/// Puts a skill in the cache, which git never sees.
pub fn keep(collection: &Collection, skill: &Skill) -> Result<()> {
    let folder =
        collection.local_state(LocalState::Upstream)?.join(skill.files().digest().to_string());
    skill.files().replace(&folder)
}

/// The name of a skill whose frontmatter gives none. It follows from the pin, so every machine agrees.
fn fallback_name(url: &str, path: &str) -> String {
    let repository = url.trim_end_matches('/').trim_end_matches(".git");
    let repository = repository.rsplit(['/', ':']).next().unwrap_or_default();
    let last = Path::new(path).file_name().map(|last| last.to_string_lossy());
    match last.filter(|last| !is_rules_file(last)) {
        Some(last) => last.trim_end_matches(".md").to_owned(),
        None => text::slug(repository),
    }
}

/// Places an error about a file of the skill, which has no path on this machine.
fn within(error: Error, url: &str, path: &str) -> Error {
    let inner = error.path.iter().flat_map(|inner| inner.iter());
    let file: PathBuf = Path::new(path).iter().chain(inner).collect();
    let message = format!("`{}` in {url} {}", file.display(), error.message);
    Error { message, path: None, line: None, ..error }
}
