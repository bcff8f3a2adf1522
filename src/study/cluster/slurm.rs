//! One Slurm job array, through `sbatch`, `squeue` and `scancel`. Slurm's accounting is not needed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::base::files;
use crate::base::text::shell_word;
use crate::error::{Error, Exit, IoContext, Result};
use crate::format::collection::{Collection, LocalState};
use crate::format::study::StudyName;
use crate::format::study::schedule::Shard;

pub struct Array {
    pub id: String,
    /// The option that names its cluster, where `sbatch` named one.
    cluster: Option<String>,
    /// Holds each shard's output and exit code.
    pub folder: PathBuf,
}

pub enum Fate {
    Done,
    /// It ended by itself, and said why.
    Stopped(Error),
    /// It was killed, or its machine was.
    Lost,
}

impl Array {
    /// `shards` are of one split, and there is at least one.
    pub fn submit(
        collection: &Collection,
        study: &StudyName,
        shards: &[Shard],
        arguments: &[String],
        options: &[String],
    ) -> Result<Self> {
        let parent = collection.local_state(LocalState::Slurm)?.join(study.as_str());
        files::create_folder(&parent)?;
        let folder = tempfile::Builder::new()
            .prefix("array-")
            .tempdir_in(&parent)
            .cannot("write", &parent)?
            .keep();
        let program = std::env::current_exe().cannot("find", "sugarpill")?;
        let word = |path: &Path| shell_word(&path.to_string_lossy());
        let arguments: Vec<String> =
            arguments.iter().map(|argument| shell_word(argument)).collect();
        let script = format!(
            "#!/bin/sh\nout={}/$SLURM_ARRAY_TASK_ID\ncd {} && {} {} --shard \
                \"$SLURM_ARRAY_TASK_ID/{}\" > \"$out.log\" 2>&1\necho $? > \"$out.exit\"\n",
            word(&folder),
            word(collection.root()),
            word(&program),
            arguments.join(" "),
            shards.first().map_or(1, |shard| shard.count()),
        );
        files::write_atomically(&folder.join("shard.sh"), script)?;
        let indices: Vec<String> = shards.iter().map(|shard| shard.index().to_string()).collect();
        let submitted = Command::new("sbatch")
            .args([
                "--parsable",
                "--no-requeue",
                "--output=slurm-%a.log",
                &format!("--job-name=sugarpill-{study}"),
            ])
            .args(options)
            .args([format!("--array={}", indices.join(",")), "shard.sh".into()])
            .current_dir(&folder)
            .stdin(Stdio::null())
            .output()
            .map_err(|cause| {
                Error::new(format!("cannot start sbatch: {cause}"))
                    .help("run this on the cluster's login node, or leave out `--on slurm`")
            })?;
        if !submitted.status.success() {
            let said = String::from_utf8_lossy(&submitted.stderr);
            return Err(Error::new(format!("sbatch refused the job: {}", said.trim()))
                .help("pass what the cluster needs, as in `--sbatch=--partition=NAME`"));
        }
        Ok(Self::submitted(&String::from_utf8_lossy(&submitted.stdout), folder))
    }

    /// Reads the answer of `sbatch --parsable`: `ID`, or `ID;CLUSTER`.
    fn submitted(answer: &str, folder: PathBuf) -> Self {
        let mut parts = answer.trim().split(';');
        let id = parts.next().unwrap_or_default().to_owned();
        Self { id, cluster: parts.next().map(|name| format!("--clusters={name}")), folder }
    }

    /// A controller that does not answer may still have the job, so only a clear answer ends it.
    pub fn is_live(&self) -> bool {
        let asked = Command::new("squeue")
            .args([
                "--noheader",
                "--format=%i",
                "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED",
                "--jobs",
                &self.id,
            ])
            .args(&self.cluster)
            .output();
        match asked {
            Ok(answer) if answer.status.success() => {
                self.is_listed(&String::from_utf8_lossy(&answer.stdout))
            }
            Ok(answer) => !String::from_utf8_lossy(&answer.stderr).contains("Invalid job id"),
            Err(_) => false,
        }
    }

    /// With `--clusters`, `squeue` may print a line that names the cluster though it lists no job.
    fn is_listed(&self, queue: &str) -> bool {
        queue.lines().any(|line| line.trim_start().starts_with(&self.id))
    }

    pub fn cancel(&self) {
        let _ = Command::new("scancel").args(&self.cluster).arg(&self.id).status();
    }

    pub fn fate(&self, shard: Shard) -> Fate {
        let file = |end: &str| self.folder.join(format!("{}.{end}", shard.index()));
        let exit = match files::read_text(&file("exit")).unwrap_or_default().trim() {
            "0" => return Fate::Done,
            "1" => Exit::Failed,
            "2" => Exit::BadInput,
            "3" => Exit::Incomplete,
            _ => return Fate::Lost,
        };
        let output = files::read_text(&file("log")).unwrap_or_default();
        let said = |label: &str| {
            output.lines().rev().find_map(|line| line.trim_start().strip_prefix(label))
        };
        let error = Error::new(format!(
            "shard {shard} stopped: {}",
            said("error: ").unwrap_or("see its output")
        ))
        .at(file("log"))
        .exit(exit);
        Fate::Stopped(Error { help: said("help: ").map(str::to_owned), ..error })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_on_another_cluster_is_looked_for_there() {
        let array = Array::submitted("81;north\n", PathBuf::new());
        assert_eq!(array.cluster.as_deref(), Some("--clusters=north"));
        assert!(array.is_listed("CLUSTER: north\n81_[2-4]\n"));
        assert!(!array.is_listed("CLUSTER: north\n"));
        assert_eq!(Array::submitted("81\n", PathBuf::new()).cluster, None);
    }
}
