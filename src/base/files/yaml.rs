//! Strict YAML whose errors name the line and the nearest valid key.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::{
    self, Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, Visitor,
};

use crate::base::text;
use crate::error::{Error, Result};

const MAX_BYTES: usize = 1 << 20;
/// The deepest nesting of brackets that is read. The scanner's time grows with its square.
const MAX_OPEN_BRACKETS: i64 = 256;

/// A YAML file's text, kept so that later checks can point at a line too.
pub struct Document<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl Document<'_> {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        let mut open = 0;
        let is_too_deep = |byte: u8| {
            open =
                (open + i64::from(b"[{".contains(&byte)) - i64::from(b"]}".contains(&byte))).max(0);
            open > MAX_OPEN_BRACKETS
        };
        if self.text.len() > MAX_BYTES || self.text.bytes().any(is_too_deep) {
            return Err(Error::new("is past the limits of 1 MiB and 256 levels of nesting")
                .at(self.path)
                .help("shorten it"));
        }
        serde_yaml::from_str(&self.plainly_spaced()).map_err(|cause| {
            let line = cause.location().map(|location| location.line());
            explain(&cause.to_string()).at(self.path).line(line)
        })
    }

    /// Fixes the no-break spaces that text from a web page has in its indentation and after its keys.
    fn plainly_spaced(&self) -> Cow<'_, str> {
        static LEAD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^[ \xa0-]*(\w+:[ \xa0]+)?").expect("a valid pattern")
        });
        if !self.text.contains('\u{a0}') {
            return self.text.into();
        }
        LEAD.replace_all(self.text, |lead: &regex::Captures| lead[0].replace('\u{a0}', " "))
    }

    /// Places `error` at the value that `keys` lead to. A list's items are keyed `0`, `1` and so on.
    pub fn blame(&self, keys: &[&str], error: Error) -> Error {
        let text = self.plainly_spaced();
        let line = (1..=keys.len()).rev().find_map(|depth| {
            let found = Seek(&keys[..depth]).deserialize(serde_yaml::Deserializer::from_str(&text));
            Some(found.err()?.location()?.line())
        });
        error.at(self.path).line(line)
    }
}

/// Turns serde's wording into a fault and a fix.
fn explain(cause: &str) -> Error {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r" at line \d+ column \d+| at position \d+").expect("a valid pattern")
    });
    let cause = PLACE.replace_all(cause, "");
    let quoted: Vec<&str> = cause.split('`').skip(1).step_by(2).collect();
    match quoted.as_slice() {
        [key, valid @ ..] if cause.contains("unknown field") => {
            Error::new(format!("unknown key `{key}`")).help(text::suggest(key, valid))
        }
        [key] if cause.contains("missing field") => {
            Error::new(cause.replace("missing field", "missing key"))
                .help(format!("add `{key}:` with a value"))
        }
        [key] if cause.contains("duplicate field") => {
            Error::new(format!("`{key}` is given twice")).help("keep one")
        }
        _ if cause.contains("limit exceeded") => {
            Error::new("nests or repeats aliases past the limit").help("write the values out")
        }
        _ if cause.contains("mapping values are not allowed") => {
            Error::new("a `: ` stands inside a value, or the line is indented too far")
                .help("put the value in double quotes, or fix the indentation")
        }
        _ if cause.contains("cannot start any token") || cause.contains("tab character") => {
            Error::new("a tab or a reserved character starts this value")
                .help("indent with spaces, and put a value that starts with ` @ or % in quotes")
        }
        _ if cause.contains("more than one document") => {
            Error::new("holds more than one YAML document").help("remove the second `---`")
        }
        _ => match cause.split_once("; ") {
            Some((fault, fix)) => Error::new(fault).help(fix),
            None if cause.contains(", expected ") => Error::new(
                cause
                    .replace("u32", "a whole number")
                    .replace("u64", "a whole number")
                    .replace("f64", "a number"),
            )
            .help("write a value of that kind"),
            None => Error::new(cause).help("check the line's indentation, quotes and brackets"),
        },
    }
}

/// Reads a scalar through its `FromStr`, whose error is `fault; fix`. The error gets the scalar's own line.
pub fn from_scalar<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    from: D,
) -> Result<T, D::Error> {
    struct Parse<T>(PhantomData<T>);

    impl<T: FromStr<Err: Display>> Visitor<'_> for Parse<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a single value")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }

    from.deserialize_str(Parse(PhantomData))
}

/// For `deserialize_with`: a number, whether or not it is in quotes.
pub fn number<'de, D: Deserializer<'de>, T: FromStr>(from: D) -> Result<T, D::Error> {
    Number::deserialize(from).map(|number| number.0)
}

/// Like [`number`], for a key with `default`.
pub fn optional_number<'de, D: Deserializer<'de>, T: FromStr>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Ok(Option::<Number<T>>::deserialize(from)?.map(|number| number.0))
}

struct Number<T>(T);

impl<T: FromStr> FromStr for Number<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let kind = if "0.5".parse::<T>().is_ok() {
            "a number, as in `0.05`"
        } else {
            "a whole number, as in `3`"
        };
        text.trim()
            .parse()
            .map(Self)
            .map_err(|_| format!("`{text}` does not fit here; write {kind}"))
    }
}

impl<'de, T: FromStr> Deserialize<'de> for Number<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from_scalar(from)
    }
}

/// Fails on arriving at the sought value, since only an error carries a position.
struct Seek<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the sought value")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (sought, rest) = self.0.split_first().ok_or_else(|| de::Error::custom("found"))?;
        while let Some(key) = map.next_key::<String>()? {
            if key == *sought {
                map.next_value_seed(Seek(rest))?
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (sought, rest) = self.0.split_first().ok_or_else(|| de::Error::custom("found"))?;
        for _ in 0..sought.parse().unwrap_or(0) {
            items.next_element::<IgnoredAny>()?;
        }
        items.next_element_seed(Seek(rest))?;
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(())
    }
}
