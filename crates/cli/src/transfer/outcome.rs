//! What became of a source, and how that is reported.

use anyhow::Result;

use super::layout::FlatKey;
use super::ledger::Direction;
use crate::script::replied_as_word;
use crate::ui::report;
use crate::ui::text::quoted;

/// docs/tool.md explains each of these.
#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Copied,
    Updated,
    Present,
    Spent,
    Superseded,
    Gone,
    NotStrings,
    NativeParent,
    WrongType,
    ParentTtl,
    DeadlineTooFar,
    Conflict,
    OriginalGone,
    /// Nothing was done, because it would take memory. It is not reported, but tried again.
    NoRoom,
}
replied_as_word!(Outcome);

const ONLY_COPY: &str = "its copy has been deleted since an earlier run, so this is the only one. If it \
    is spent, --delete-source --delete-spent deletes it. To copy it again, run migrate --forget first";
const SUPERSEDED: &str = "it is not copied, since its target has another value or expiry time. If the \
    target is right, --delete-source --delete-superseded deletes the source";

impl Outcome {
    pub fn writes_target(self) -> bool {
        matches!(self, Self::Copied | Self::Updated)
    }

    pub fn report(self, direction: Direction, flat: &FlatKey, deleted: bool) -> Result<()> {
        let parent = || quoted(&flat.parent);
        let why_skipped = match self {
            Self::Spent if !deleted => return self.leave_out(flat, "only_copy", ONLY_COPY),
            Self::Superseded if !deleted => return self.leave_out(flat, self.into(), SUPERSEDED),
            Self::NotStrings => return self.leave_out(flat, self.into(), "it is not a string"),
            Self::Copied | Self::Updated | Self::Present | Self::Spent | Self::Superseded | Self::Gone => {
                report::count(self.into());
                report::add("deleted", deleted.into());
                return Ok(());
            }
            Self::NoRoom => return Ok(()),
            Self::WrongType if direction == Direction::Flatten => "it is not a string".into(),
            Self::Conflict if direction == Direction::Flatten => {
                "its field has changed since an earlier run, and it is no copy that flatten may replace".into()
            }
            Self::OriginalGone => "the value is a copy whose original was deleted later, so it may \
                                   be spent: to copy it all the same, run migrate --forget first"
                .into(),
            Self::NativeParent => format!("{} is a native hash (see --convert-parents)", parent()),
            Self::WrongType => format!("{} is not a hash", parent()),
            Self::ParentTtl => format!(
                "the key TTL of {} would cut the field short (see --allow-parent-ttl)",
                parent()
            ),
            Self::DeadlineTooFar => {
                "its deadline, or one in its parent, is too far for an xhash".into()
            }
            Self::Conflict => "it has changed since an earlier run, and its field holds no copy \
                               that migrate may replace"
                .into(),
        };
        report::skip_key(&flat.key, self.into(), &why_skipped)
    }

    fn leave_out(self, flat: &FlatKey, reason: &str, why: &str) -> Result<()> {
        report::count(self.into());
        report::leave_out(&flat.key, reason, why)
    }
}
