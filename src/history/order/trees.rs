//! Git's tree objects, compared as raw bytes.
//!
//! A collection's `logs/` has an entry for every study and changes in most commits. Parsing each
//! version would cost commits times studies, while comparing bytes skips all that two versions share.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Once;

use git2::{Odb, Oid};

use crate::base::git::Repo;
use crate::base::git::trees::Kind;
use crate::error::Result;

const ID_BYTES: usize = 20;
/// By default whole packs are mapped, and every page that is touched stays resident.
const PACK_WINDOW_BYTES: usize = 4 << 20;
/// A walk needs a tree again soon or never, so the cache holds two generations of this size.
const GENERATION_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item<'a> {
    pub name: &'a [u8],
    pub id: Oid,
    pub kind: Kind,
    pub is_folder: bool,
}

impl Item<'_> {
    /// Git sorts a folder as if its name ended in `/`.
    fn order(&self, other: &Self) -> Ordering {
        let end = |item: &Self| item.is_folder.then_some(&b'/');
        self.name.iter().chain(end(self)).cmp(other.name.iter().chain(end(other)))
    }
}

/// The bytes of one tree object.
#[derive(Clone, Default)]
pub struct Listing(Rc<[u8]>);

impl Listing {
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let mut rest = &*self.0;
        std::iter::from_fn(move || {
            let (item, after) = split_item(rest)?;
            rest = after;
            Some(item)
        })
    }

    pub fn get(&self, name: &str) -> Option<Item<'_>> {
        self.items().find(|item| item.name == name.as_bytes())
    }

    pub fn folder(&self, name: &str) -> Option<Oid> {
        self.get(name).filter(|item| item.is_folder).map(|item| item.id)
    }

    /// Each entry that differs, as it is here and as it is in `old`.
    pub fn differences<'a>(&'a self, old: &'a Self) -> Vec<(Option<Item<'a>>, Option<Item<'a>>)> {
        let (mut new, mut old, mut found) = (&*self.0, &*old.0, Vec::new());
        loop {
            let shared = whole_items(&new[..shared_length(new, old)]);
            (new, old) = (&new[shared..], &old[shared..]);
            let (here, there) = (split_item(new), split_item(old));
            let order = match (here, there) {
                (None, None) => return found,
                (Some((here, _)), Some((there, _))) => here.order(&there),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            let (here, there) = (here.filter(|_| order.is_le()), there.filter(|_| order.is_ge()));
            found.push((here.map(|(item, _)| item), there.map(|(item, _)| item)));
            new = here.map_or(new, |(_, rest)| rest);
            old = there.map_or(old, |(_, rest)| rest);
            if new == old {
                return found;
            }
        }
    }
}

/// An entry is `<mode> <name>\0<id>`.
fn split_item(bytes: &[u8]) -> Option<(Item<'_>, &[u8])> {
    let head = std::ffi::CStr::from_bytes_until_nul(bytes).ok()?.to_bytes();
    let (mode, name) = head.split_at(head.iter().position(|byte| *byte == b' ')?);
    let (id, rest) = bytes[head.len() + 1..].split_at_checked(ID_BYTES)?;
    let kind = Kind::of_mode(i32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()?);
    let is_folder = kind == Kind::Folder;
    Some((Item { name: &name[1..], id: Oid::from_bytes(id).ok()?, kind, is_folder }, rest))
}

fn shared_length(a: &[u8], b: &[u8]) -> usize {
    const STRIDE: usize = 256;
    let strides = a.chunks_exact(STRIDE).zip(b.chunks_exact(STRIDE));
    let start = STRIDE * strides.take_while(|(a, b)| a == b).count();
    start + a[start..].iter().zip(&b[start..]).take_while(|(a, b)| a == b).count()
}

/// The length of the entries that lie wholly in `bytes`.
fn whole_items(bytes: &[u8]) -> usize {
    let mut end = 0;
    while let Ok(head) = std::ffi::CStr::from_bytes_until_nul(&bytes[end..]) {
        let next = end + head.count_bytes() + 1 + ID_BYTES;
        if next > bytes.len() {
            break;
        }
        end = next;
    }
    end
}

/// Sets libgit2 up for reading many objects once each, in little memory.
pub fn tune_for_one_pass() {
    static TUNED: Once = Once::new();
    TUNED.call_once(|| {
        git2::opts::enable_caching(false);
        // Evidence is checked by its SHA-256, so hashing each object as it is read only takes time.
        git2::opts::strict_hash_verification(false);
        // SAFETY: these set globals that no other thread may be reading. Every command reads the
        // history before it starts a thread that uses git.
        unsafe {
            let _ = git2::opts::set_mwindow_size(PACK_WINDOW_BYTES);
            let _ = git2::opts::set_mwindow_mapped_limit(4 * PACK_WINDOW_BYTES);
        }
    });
}

/// Reads a repository's objects by id.
pub struct Objects<'r> {
    store: Odb<'r>,
    recent: HashMap<Oid, Listing>,
    older: HashMap<Oid, Listing>,
    recent_bytes: usize,
}

impl<'r> Objects<'r> {
    pub fn new(repo: &'r Repo) -> Result<Self> {
        let (recent, older) = Default::default();
        Ok(Self { store: repo.git.odb()?, recent, older, recent_bytes: 0 })
    }

    pub fn bytes(&self, id: Oid) -> Result<Vec<u8>> {
        Ok(self.store.read(id)?.data().to_vec())
    }

    /// A folder that is not there is empty.
    pub fn listing(&mut self, id: Option<Oid>) -> Result<Listing> {
        let Some(id) = id else { return Ok(Listing::default()) };
        if let Some(known) = self.recent.get(&id).or_else(|| self.older.get(&id)) {
            return Ok(known.clone());
        }
        let listing = Listing(self.store.read(id)?.data().into());
        if self.recent_bytes > GENERATION_BYTES {
            (self.older, self.recent_bytes) = (std::mem::take(&mut self.recent), 0);
        }
        self.recent_bytes += listing.0.len();
        self.recent.insert(id, listing.clone());
        Ok(listing)
    }

    /// The folder that a `/`-separated path leads to.
    pub fn folder(&mut self, mut id: Option<Oid>, path: &str) -> Result<Option<Oid>> {
        for name in path.split('/').filter(|name| !name.is_empty()) {
            id = self.listing(id)?.folder(name);
        }
        Ok(id)
    }

    /// The entries of a commit's folder that none of its parents' versions of the folder has.
    pub fn introduced(
        &mut self,
        id: Option<Oid>,
        parents: &[Option<Oid>],
    ) -> Result<Vec<Introduced>> {
        if parents.contains(&id) {
            return Ok(Vec::new());
        }
        let listing = self.listing(id)?;
        let mut olds = parents.iter().map(|id| self.listing(*id)).collect::<Result<Vec<_>>>()?;
        if olds.is_empty() {
            olds.push(Listing::default());
        }
        let mut found = HashMap::new();
        for (here, there) in olds.iter().flat_map(|old| listing.differences(old)) {
            let Some(Item { name, is_folder, .. }) = here.or(there) else { continue };
            let entry = found.entry((name, is_folder)).or_insert_with(|| Introduced {
                name: String::from_utf8_lossy(name).into_owned(),
                is_folder,
                id: here.map(|item| item.id),
                before: Vec::new(),
            });
            entry.before.push(there.map(|item| item.id));
        }
        Ok(found.into_values().filter(|entry| entry.before.len() == olds.len()).collect())
    }
}

/// An entry that a commit added, changed or removed.
pub struct Introduced {
    pub name: String,
    pub is_folder: bool,
    /// `None` if it was removed.
    pub id: Option<Oid>,
    /// What each parent had.
    pub before: Vec<Option<Oid>>,
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::prelude::*;

    use super::*;

    /// Keys that end in `/` are folders, so the map's order is git's.
    fn listing(entries: &BTreeMap<String, u8>) -> Listing {
        let encode = |(key, id): (&String, &u8)| {
            let mode = if key.ends_with('/') { "40000" } else { "100644" };
            [format!("{mode} {}\0", key.trim_end_matches('/')).as_bytes(), &[*id; ID_BYTES]]
                .concat()
        };
        Listing(entries.iter().flat_map(encode).collect())
    }

    fn entries() -> impl Strategy<Value = BTreeMap<String, u8>> {
        prop::collection::btree_map("[a.0]{1,3}/?", 0..2u8, 0..40)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_differences_are_those_of_the_parsed_trees(old in entries(), edits in entries(), keep in 0..40usize) {
            let new: BTreeMap<_, _> = old.clone().into_iter().skip(keep % 3).chain(edits.into_iter().skip(keep)).collect();
            let expected: BTreeSet<_> = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).cloned().collect();
            let (new, old) = (listing(&new), listing(&old));
            let key = |item: Item| String::from_utf8_lossy(item.name).into_owned() + if item.is_folder { "/" } else { "" };
            let found: Vec<_> = new.differences(&old).into_iter().map(|(here, there)| key(here.or(there).unwrap())).collect();
            prop_assert_eq!(found, Vec::from_iter(expected));
        }

        #[test]
        fn no_bytes_panic(a in prop::collection::vec(0..48u8, 0..99), b in prop::collection::vec(0..48u8, 0..99)) {
            Listing(a.into()).differences(&Listing(b.into()));
        }
    }
}
