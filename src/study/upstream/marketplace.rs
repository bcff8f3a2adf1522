//! The plugins that a repository's `marketplace.json` lists. Some have no folder or manifest of their own.

use serde_json::{Map, Value};

use super::listing::{Content, Listing};
use crate::base::files::{self, Entry};
use crate::base::json::Loose;
use crate::error::{Error, Result};
use crate::format::skill::plugin::MANIFEST;
use crate::format::skill::plugin::marketplace::{self, FILE, Listed, joined};

/// The names of the marketplace's plugins.
pub fn names(listing: &Listing) -> Vec<String> {
    all(listing).iter().filter_map(|plugin| plugin.entry["name"].label()).collect()
}

/// Where the plugin of this name lies: its folder if that is all of it, or else `FILE#name`.
pub fn path_of(listing: &Listing, name: &str) -> Result<Option<String>> {
    let Some(plugin) = named(listing, name) else { return Ok(None) };
    let Some(source) = &plugin.source else {
        let source = &plugin.entry["source"];
        let address = ["repo", "url", "package"].iter().find_map(|key| source[key].label());
        return Err(Error::new(format!("the plugin `{name}` lies in another repository"))
            .help(format!("audit `{}`", address.unwrap_or(source.to_string()))));
    };
    let is_whole = plugin.parts().is_empty() && listing.is_file(&joined(source, MANIFEST));
    let only_skill = match plugin.paths()[..] {
        [only] if plugin.parts().len() == 1 => Some(joined(source, only)),
        _ => None,
    };
    let only_skill = only_skill.filter(|folder| listing.is_file(&joined(folder, "SKILL.md")));
    let folder = only_skill.or(is_whole.then(|| source.clone()));
    Ok(Some(folder.unwrap_or_else(|| format!("{FILE}#{name}"))))
}

/// Whether [`path_of`] gave this path to a plugin that only the marketplace defines.
pub fn defines(path: &str) -> bool {
    name_in(path).is_some()
}

/// The files at a path, which may be that of a plugin which only the marketplace defines.
pub fn content(listing: &Listing, path: &str) -> Result<Content> {
    let Some(name) = name_in(path) else { return listing.content(path) };
    let absent = || Error::new("is not listed").help("name one of the marketplace's plugins");
    let plugin = named(listing, name).ok_or_else(absent)?;
    let source = plugin.source.as_deref().ok_or_else(absent)?;
    // Several plugins may share the repository's top, and each has only what it lists.
    let is_shared = source.is_empty() && !plugin.paths().is_empty();
    let mut content = Content::default();
    for part in if is_shared { plugin.paths() } else { vec![""] } {
        listing.add(&joined(source, part), &joined("", part), &mut content)?;
    }
    let own = content.files.get(MANIFEST).and_then(Entry::decoded);
    let mut manifest: Map<String, Value> =
        own.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    manifest.entry("name").or_insert(name.into());
    for (key, value) in plugin.parts() {
        manifest.insert(key.to_owned(), value.clone());
    }
    content.files.insert(MANIFEST, Entry::file(files::json::pretty(&manifest)));
    Ok(content)
}

fn name_in(path: &str) -> Option<&str> {
    path.strip_prefix(FILE)?.strip_prefix('#')
}

fn named(listing: &Listing, name: &str) -> Option<Listed> {
    all(listing).into_iter().find(|plugin| plugin.entry["name"] == name)
}

fn all(listing: &Listing) -> Vec<Listed> {
    let text = listing.read(FILE).and_then(|bytes| files::decode(&bytes));
    marketplace::plugins(&text.unwrap_or_default())
}
