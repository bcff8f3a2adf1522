//! One commit of another repository, fetched into a temporary folder.

use std::path::Path;

use tempfile::TempDir;

use super::listing::Listing;
use crate::base::git::Remote;
use crate::error::{Error, IoContext, Result};

/// Fetches the commit that a claim records.
pub fn pinned(url: &str, commit: &str) -> Result<Listing> {
    if commit.len() != 40 || !is_commit_id(commit) {
        return Err(Error::new(format!("`{commit}` is not a full commit id, so it pins nothing"))
            .help("write all 40 hex digits, as `sugarpill audit` does"));
    }
    at(url, Some(commit))
}

/// Fetches a branch, a tag or a commit; or else the default branch.
pub fn at(url: &str, reference: Option<&str>) -> Result<Listing> {
    let wanted = reference.unwrap_or("HEAD");
    let missing = || match reference {
        Some(name) => Error::new(format!("{url} has no branch, tag or commit `{name}`"))
            .help("list its refs with `git ls-remote`; a commit may have been removed"),
        None => Error::new(format!("{url} is empty, or has no default branch"))
            .help("name a branch with `--ref`"),
    };
    if wanted.starts_with(['-', '+'])
        || !git2::Reference::is_valid_name(&format!("refs/heads/{wanted}"))
    {
        return Err(missing());
    }
    let (store, folder) = store(url)?;
    let revision = match store.fetch(&["--depth=1"], &[&format!("{wanted}:refs/wanted")])? {
        Ok(_) => "refs/wanted",
        Err(_) => {
            let mut everything = vec!["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"];
            let references = store.references()?;
            if references.is_empty()
                || !(reference.is_none()
                    || is_commit_id(wanted)
                    || references.iter().any(|name| name == wanted))
            {
                return Err(missing());
            }
            // Not every server gives a shallow copy, or a commit by its id; none by a short id.
            everything.extend(
                references.iter().any(|name| name == "HEAD").then_some("HEAD:refs/default"),
            );
            store.fetch(&[], &everything)??;
            reference.unwrap_or("refs/default")
        }
    };
    let repository = store.open()?;
    let commit = repository.revparse_single(revision).and_then(|found| found.peel_to_commit());
    let commit = commit.map_err(|_| missing())?.id();
    Listing::of_commit(repository, commit, folder)
}

/// Divides the end of a link, such as `release/2/skills/tidy`, into its ref and its path.
pub fn split_link(url: &str, rest: &str) -> Result<(String, Option<String>)> {
    let starts_it = |name: &String| Path::new(rest).starts_with(name);
    let longest = store(url)?.0.references()?.into_iter().filter(starts_it).max_by_key(String::len);
    let reference = longest.unwrap_or_else(|| rest.split('/').next().unwrap_or(rest).to_owned());
    let path = rest.get(reference.len() + 1..).map(str::to_owned);
    Ok((reference, path))
}

fn is_commit_id(text: &str) -> bool {
    (4..=40).contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit())
}

/// An empty bare repository to fetch into.
fn store(url: &str) -> Result<(Remote, TempDir)> {
    let folder = tempfile::tempdir().cannot("create a folder in", std::env::temp_dir())?;
    Ok((Remote::new(url, folder.path())?, folder))
}

#[cfg(test)]
mod tests {
    use git2::Repository;

    use super::*;

    #[test]
    fn a_link_is_divided_after_a_branch_name_that_holds_a_slash() {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::init_bare(&folder).unwrap();
        let tree =
            repository.find_tree(repository.treebuilder(None).unwrap().write().unwrap()).unwrap();
        let author = git2::Signature::now("Test", "test@example.com").unwrap();
        repository
            .commit(Some("refs/heads/release/2"), &author, &author, "Start", &tree, &[])
            .unwrap();
        let split = |rest| split_link(folder.path().to_str().unwrap(), rest).unwrap();

        assert_eq!(
            split("release/2/skills/tidy"),
            ("release/2".into(), Some("skills/tidy".into()))
        );
        assert_eq!(split("release/2"), ("release/2".into(), None));
        assert_eq!(split("0a46fd3/tidy"), ("0a46fd3".into(), Some("tidy".into())));
    }
}
