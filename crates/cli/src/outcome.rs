//! The words with which a script says what it did.

/// Declares an enum that is read from a script's reply. Any other word is an error.
macro_rules! outcomes {
    (
        $(#[$doc:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        $visibility enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        /// The script's word, which is also the name of the count or the reason in a report.
        impl From<$name> for &'static str {
            fn from(outcome: $name) -> Self {
                match outcome {
                    $($name::$variant => $word,)+
                }
            }
        }

        impl redis::FromRedisValue for $name {
            fn from_redis_value(reply: redis::Value) -> Result<Self, redis::ParsingError> {
                match String::from_redis_value(reply)?.as_str() {
                    $($word => Ok(Self::$variant),)+
                    word => Err(format!("a script gave the unknown outcome {word:?}").into()),
                }
            }
        }
    };
}
pub(crate) use outcomes;

#[cfg(test)]
mod tests {
    use redis::{FromRedisValue, Value};

    outcomes! {
        enum Outcome {
            Kept = "kept",
            TooFar = "too_far",
        }
    }

    #[test]
    fn only_a_declared_word_is_an_outcome() {
        let read = |word: &str| Outcome::from_redis_value(Value::BulkString(word.into()));
        for outcome in [Outcome::Kept, Outcome::TooFar] {
            assert_eq!(read(outcome.into()).unwrap(), outcome);
        }
        let error = read("kep").unwrap_err().to_string();
        assert!(error.contains(r#"unknown outcome "kep""#), "{error}");
        assert!(Outcome::from_redis_value(Value::Nil).is_err());
    }
}
