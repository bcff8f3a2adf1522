//! OpenSSH keys, and signatures in the SSHSIG format that `ssh-keygen -Y verify` checks.

use std::ffi::CString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::OnceLock;

use ssh_key::{Algorithm, HashAlg, LineEnding, PrivateKey, SshSig};

use super::files;
use crate::error::{Error, IoContext, Result};

/// The variable that holds a private key, where no file does.
pub const KEY_VARIABLE: &str = "SUGARPILL_SIGNING_KEY";
const MAKE_A_KEY: &str = "make a key for this alone, with `ssh-keygen -t ed25519 -N '' -f FILE`";

static KEY_TEXT: OnceLock<Vec<u8>> = OnceLock::new();
static KEY_FILE: OnceLock<PathBuf> = OnceLock::new();

/// Moves [`KEY_VARIABLE`] out of the environment, so that no child inherits it, no study can ask for
/// it, and `ps` does not show it.
///
/// # Safety
/// No other thread may be running.
pub unsafe fn take_key_variable() {
    let Some(text) = std::env::var_os(KEY_VARIABLE) else { return };
    let name = CString::new(KEY_VARIABLE).expect("the name has no NUL");
    // SAFETY: the variable is set and nothing else runs, so `getenv` gives its `text.len()` bytes.
    unsafe {
        // Unsetting alone would leave the bytes in what the kernel shows of this process.
        libc::getenv(name.as_ptr()).write_bytes(0, text.len());
        std::env::remove_var(KEY_VARIABLE);
    }
    if !text.as_encoded_bytes().trim_ascii().is_empty() {
        KEY_TEXT.get_or_init(|| text.into_encoded_bytes());
    }
}

/// The file that this process read its key from, which every sandbox hides.
pub fn key_file() -> Option<&'static Path> {
    KEY_FILE.get().map(PathBuf::as_path)
}

/// Whether a path without links is [`key_file`], or a folder above it.
pub fn key_lies_in(real: &Path) -> bool {
    key_file().is_some_and(|key| key.starts_with(real))
}

#[derive(Clone)]
pub struct SigningKey(PrivateKey);

impl SigningKey {
    /// The key in `file`, or else the one in [`KEY_VARIABLE`], if that was set.
    pub fn find(file: Option<&Path>) -> Result<Option<Self>> {
        match (file, KEY_TEXT.get()) {
            (Some(file), _) => {
                let real = file.canonicalize().cannot("read", file)?;
                KEY_FILE.get_or_init(|| real);
                Self::parse(&files::read(file)?).map(Some).map_err(|error| error.at(file))
            }
            (None, Some(text)) => Self::parse(text).map(Some).map_err(|error| Error {
                message: format!("{KEY_VARIABLE} {}", error.message),
                ..error
            }),
            (None, None) => Ok(None),
        }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = files::decode(bytes)?;
        let (fault, help) = match PrivateKey::from_openssh(text.trim()) {
            Ok(key) if key.is_encrypted() => ("has a passphrase", MAKE_A_KEY),
            Ok(key) if key.algorithm() == Algorithm::Ed25519 => return Ok(Self(key)),
            Ok(_) => ("is not an Ed25519 key", MAKE_A_KEY),
            Err(_) if text.starts_with("ssh-") => {
                ("is a public key", "give the private one, whose file has no `.pub`")
            }
            Err(_) => ("does not hold an OpenSSH private key", MAKE_A_KEY),
        };
        Err(Error::new(fault).help(help))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.public_key().key_data().clone().into())
    }

    /// Signs `message` for the one purpose that `namespace` names, and gives the armoured signature.
    pub fn sign(&self, namespace: &str, message: &[u8]) -> String {
        self.0
            .sign(namespace, HashAlg::Sha256, message)
            .and_then(|signature| signature.to_pem(LineEnding::LF))
            .expect("an Ed25519 key without a passphrase can always sign")
    }
}

/// A line of a `.pub` file. Two are equal if they are the same key, whatever their comments.
#[derive(Clone, Debug)]
pub struct PublicKey(ssh_key::PublicKey);

impl PublicKey {
    /// The key that made `signature`, if it is a valid signature of `message` in `namespace`.
    pub fn that_signed(namespace: &str, message: &[u8], signature: &str) -> Option<Self> {
        let signature = SshSig::from_pem(signature).ok()?;
        let key = ssh_key::PublicKey::from(signature.public_key().clone());
        key.verify(namespace, message, &signature).is_ok().then_some(Self(key))
    }

    /// As `ssh-keygen -l` prints it.
    pub fn fingerprint(&self) -> String {
        self.0.fingerprint(HashAlg::Sha256).to_string()
    }

    /// The words after the key, which name its owner.
    pub fn comment(&self) -> &str {
        self.0.comment().as_str_lossy()
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.0.key_data() == other.0.key_data()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.to_openssh().map_err(|_| fmt::Error)?)
    }
}

impl FromStr for PublicKey {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        // The text is never repeated, since it may be a private key that was pasted by mistake.
        let words: Vec<&str> = line.split_whitespace().collect();
        match ssh_key::PublicKey::from_openssh(&words.join(" ")) {
            Ok(key) if key.algorithm() == Algorithm::Ed25519 => Ok(Self(key)),
            _ => Err("this is not an Ed25519 public key; copy the whole line of the key's `.pub` \
                      file, which starts with `ssh-ed25519`"
                .into()),
        }
    }
}

impl serde::Serialize for PublicKey {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for PublicKey {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        files::yaml::from_scalar(from)
    }
}

#[cfg(test)]
pub mod tests {
    use ssh_key::private::Ed25519Keypair;

    use super::*;

    pub fn key(seed: u8) -> SigningKey {
        SigningKey(Ed25519Keypair::from_seed(&[seed; 32]).into())
    }

    #[test]
    fn a_signature_holds_for_its_message_and_namespace_alone() {
        let signature = key(1).sign("a", b"text");
        assert_eq!(PublicKey::that_signed("a", b"text", &signature), Some(key(1).public()));
        assert_ne!(key(1).public(), key(2).public());
        assert_eq!(PublicKey::that_signed("b", b"text", &signature), None);
        assert_eq!(PublicKey::that_signed("a", b"test", &signature), None);
    }

    #[test]
    fn a_private_key_is_read_however_it_was_saved_or_pasted() {
        let text = key(1).0.to_openssh(LineEnding::LF).unwrap().to_string();
        for saved in [text.replace('\n', "\r\n"), format!("\u{feff}\n{text}\n"), text.trim().into()]
        {
            assert_eq!(SigningKey::parse(saved.as_bytes()).unwrap().public(), key(1).public());
        }
    }

    #[test]
    fn one_half_of_a_key_is_not_taken_for_the_other() {
        let public = key(1).public().to_string();
        assert_eq!(SigningKey::parse(public.as_bytes()).err().unwrap().message, "is a public key");
        let private = key(1).0.to_openssh(LineEnding::LF).unwrap();
        assert!(!private.parse::<PublicKey>().unwrap_err().contains("PRIVATE"));
        let named: PublicKey = format!(" {public}\tnightly  runner\n").parse().unwrap();
        assert_eq!((named.comment(), &named), ("nightly runner", &key(1).public()));
    }
}
