//! Values of a pre-registration that people write in more than one way.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use super::form::ScopeForm;
use crate::base::files::yaml;

pub const BUILT_IN_ARMS: [&str; 4] = ["reordered", "scripts-only", "self-written", "forced"];

/// Reads a type through the visitor methods in the braces, and gives its schema.
macro_rules! lenient {
    ($name:ident $(<$item:ident>)?, $expecting:literal, |$generator:pat_param| $schema:tt, { $($methods:tt)* }) => {
        impl<'de $(, $item: Deserialize<'de>)?> Deserialize<'de> for $name$(<$item>)? {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                struct Reader$(<$item>)?(PhantomData<$name$(<$item>)?>);

                impl<'de $(, $item: Deserialize<'de>)?> Visitor<'de> for Reader$(<$item>)? {
                    type Value = $name$(<$item>)?;

                    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                        f.write_str($expecting)
                    }

                    $($methods)*
                }

                from.deserialize_any(Reader(PhantomData))
            }
        }

        impl$(<$item: JsonSchema>)? JsonSchema for $name$(<$item>)? {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

/// A list, its one item alone, or nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

lenient!(List<T>, "a list", |schemas| {
    "anyOf": [{"type": "array", "items": schemas.subschema_for::<T>()}, schemas.subschema_for::<T>()]
}, {
    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(List)
    }

    fn visit_map<A: MapAccess<'de>>(self, item: A) -> Result<Self::Value, A::Error> {
        Ok(List(vec![T::deserialize(MapAccessDeserializer::new(item))?]))
    }

    fn visit_str<E: de::Error>(self, item: &str) -> Result<Self::Value, E> {
        Ok(List(vec![T::deserialize(item.into_deserializer())?]))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(List::default())
    }
});

/// A metric's name, or its name and globs.
pub struct Secondary(pub ScopeForm);

lenient!(Secondary, "a metric's name", |schemas| {
    "anyOf": [{"type": "string"}, schemas.subschema_for::<ScopeForm>()]
}, {
    fn visit_str<E>(self, metric: &str) -> Result<Self::Value, E> {
        Ok(Secondary(ScopeForm { metric: metric.to_owned(), ..ScopeForm::default() }))
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Self::Value, A::Error> {
        ScopeForm::deserialize(MapAccessDeserializer::new(keys)).map(Secondary)
    }
});

pub enum ArmForm {
    /// The arm's name says which.
    BuiltIn,
    Path(String),
    Instruction(String),
}

lenient!(ArmForm, "a path, `built-in` or `{instruction: ...}`", |_| {
    "anyOf": [
        {"type": ["string", "null"]},
        {"const": true},
        {"type": "object", "properties": {"instruction": {"type": "string"}}, "required": ["instruction"], "additionalProperties": false},
    ]
}, {
    fn visit_str<E>(self, path: &str) -> Result<Self::Value, E> {
        Ok(if ["built-in", "builtin", ""].contains(&path) { ArmForm::BuiltIn } else { ArmForm::Path(path.to_owned()) })
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(ArmForm::BuiltIn)
    }

    fn visit_bool<E: de::Error>(self, wanted: bool) -> Result<Self::Value, E> {
        if wanted { Ok(ArmForm::BuiltIn) } else { Err(E::custom("an arm cannot be `false`; remove it")) }
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Self::Value, A::Error> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct OneLine {
            instruction: String,
        }

        Ok(ArmForm::Instruction(OneLine::deserialize(MapAccessDeserializer::new(keys))?.instruction))
    }
});

/// Comparison arms by name, or a list of built-in ones.
#[derive(Default)]
pub struct Arms(pub Vec<(String, ArmForm)>);

lenient!(Arms, "arms by name, such as `{rival: path/to/skill}`", |schemas| {
    "anyOf": [
        {"type": "object", "additionalProperties": schemas.subschema_for::<ArmForm>()},
        {"type": "array", "items": {"anyOf": [{"enum": BUILT_IN_ARMS}, {"type": "object"}]}},
        {"enum": BUILT_IN_ARMS},
    ]
}, {
    fn visit_map<A: MapAccess<'de>>(self, mut arms: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| arms.next_entry().transpose()).collect::<Result<_, _>>().map(Arms)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        let items = Vec::<Arms>::deserialize(SeqAccessDeserializer::new(items))?;
        Ok(Arms(items.into_iter().flat_map(|item| item.0).collect()))
    }

    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        Ok(Arms(vec![(name.to_owned(), ArmForm::BuiltIn)]))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Arms::default())
    }
});

/// `90`, `90s`, `10m` or `1h`. Above zero, and at most a week.
#[derive(Clone, Copy, JsonSchema)]
#[schemars(inline, extend("type" = ["string", "number"]))]
pub struct Seconds(pub f64);

impl FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let (number, unit) =
            lower.split_at(lower.find(|c: char| c.is_alphabetic()).unwrap_or(lower.len()));
        let unit = match unit {
            "" | "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            _ => f64::NAN,
        };
        let seconds = number.trim().parse().map(|number: f64| number * unit).ok();
        let seconds = seconds.filter(|seconds| *seconds > 0.0 && *seconds <= 7.0 * 86_400.0);
        seconds.map(Self).ok_or(format!(
            "`{text}` is not a time limit; write `90s`, `10m` or `1h`, up to a week"
        ))
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        yaml::from_scalar(from)
    }
}

/// `20` or `$20`. Above zero.
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(inline, extend("type" = ["string", "number"]))]
pub struct Dollars(pub f64);

impl FromStr for Dollars {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount = text.trim().trim_start_matches('$').parse().ok();
        let amount = amount.filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
        amount.map(Self).ok_or(format!(
            "`{text}` is not a budget; write US dollars above zero, as in `20` or `2.50`"
        ))
    }
}

impl<'de> Deserialize<'de> for Dollars {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        yaml::from_scalar(from)
    }
}
