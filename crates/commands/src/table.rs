//! Every command on an xhash: one row each, from which the server learns all it needs.

use crate::command::Access::{Delete, Insert, Inspect, Read, ReadDelete, ReadUpdate, Update};
use crate::command::Age::{Classic, Recent, SetsDeadlines};
use crate::command::Looks::*;
use crate::command::{Command, assert_distinct, read, write};
use crate::handlers::{
    all, delete, expire, getex, increment, increx, object, random, read, scan, set, setex, spend,
};
use crate::syntax::*;
use crate::time::Unit;
use crate::{Clock, Conditions, parse};

impl Command {
    /// Whether a call of a write has `GET`, and so shows values that the command otherwise does not.
    #[inline]
    pub fn returns_old_values(&self, args: &[&[u8]]) -> bool {
        let has_option = || {
            let conditions = self.request(args, Clock::at(0)).and_then(Conditions::of);
            conditions.is_ok_and(|conditions| conditions.return_values)
        };
        self.looks == AsItsConditionsNeed
            && args.iter().any(|word| parse::is(word, "GET"))
            && has_option()
    }

    pub fn named(name: &[u8]) -> Option<&'static Self> {
        COMMANDS
            .iter()
            .find(|command| name.eq_ignore_ascii_case(command.name.as_bytes()))
    }
}

const VARIES: &str = "nondeterministic_output";
const ORDER_VARIES: &str = "nondeterministic_output_order";
const LEAF_OR_WALK: &str =
    "O(1) for an existing leaf, else O(N + M log M) for N fields, M of them under the path";
const WHOLE_HASH: &str = "O(N) for a hash of N fields";

#[rustfmt::skip]
pub static COMMANDS: &[Command] = &[
    write("xhsetex", Update, setex::run).grows()
        .looks(AsItsConditionsNeed).twin(SetsDeadlines)
        .docs("Sets fields and their deadline, optionally under a condition or a cap.", setex::ARGUMENTS),
    write("xhgetex", ReadUpdate, getex::run)
        .looks(AtEachMention).twin(SetsDeadlines)
        .docs("Returns fields and optionally changes their deadline.", &[TIME_OR_PERSIST.optional(), TIME_CONDITION, UNTIL, FIELDS]),
    write("xhgetdel", ReadDelete, delete::getdel).plain()
        .looks(AtValues).twin(Recent)
        .docs("Returns fields and deletes them.", &[FIELDS]),

    read("xhttl", Read, |request, key, reply| expire::show(Unit::EX, request, key, reply)).tip(VARIES)
        .looks(AtNames).twin(Recent)
        .docs("Returns the seconds that fields have left.", &[FIELDS]),
    read("xhpttl", Read, |request, key, reply| expire::show(Unit::PX, request, key, reply)).tip(VARIES)
        .looks(AtNames).twin(Recent)
        .docs("Returns the milliseconds that fields have left.", &[FIELDS]),
    read("xhexpiretime", Read, |request, key, reply| expire::show(Unit::EXAT, request, key, reply))
        .looks(AtNames).twin(Recent)
        .docs("Returns the deadlines of fields in Unix seconds.", &[FIELDS]),
    read("xhpexpiretime", Read, |request, key, reply| expire::show(Unit::PXAT, request, key, reply))
        .looks(AtNames).twin(Recent)
        .docs("Returns the deadlines of fields in Unix milliseconds.", &[FIELDS]),
    write("xhexpire", Update, |request, key, reply| expire::set(Unit::EX, request, key, reply))
        .looks(AtNames).twin(SetsDeadlines)
        .docs("Makes fields expire after some seconds.", &[SECONDS, TIME_CONDITION, FIELDS]),
    write("xhpexpire", Update, |request, key, reply| expire::set(Unit::PX, request, key, reply))
        .looks(AtNames).twin(SetsDeadlines)
        .docs("Makes fields expire after some milliseconds.", &[MILLISECONDS, TIME_CONDITION, FIELDS]),
    write("xhexpireat", Update, |request, key, reply| expire::set(Unit::EXAT, request, key, reply))
        .looks(AtNames).twin(SetsDeadlines)
        .docs("Makes fields expire at a time in Unix seconds.", &[UNIX_SECONDS, TIME_CONDITION, FIELDS]),
    write("xhpexpireat", Update, |request, key, reply| expire::set(Unit::PXAT, request, key, reply))
        .looks(AtNames).twin(SetsDeadlines)
        .docs("Makes fields expire at a time in Unix milliseconds.", &[UNIX_MILLISECONDS, TIME_CONDITION, FIELDS]),
    write("xhpersist", Update, expire::persist)
        .looks(AtNames).twin(Recent)
        .docs("Removes the deadlines of fields.", &[FIELDS]),

    write("xhset", Update, set::set).grows().plain()
        .looks(AtNames).twin(Classic)
        .docs("Sets fields with no deadline and returns how many are new.", &[PAIRS]),
    write("xhmset", Update, set::mset).grows()
        .looks(AtNames).twin(Classic)
        .docs("Sets fields with no deadline.", &[PAIRS]),
    write("xhsetnx", Insert, set::setnx).grows()
        .looks(AtNames).twin(Classic)
        .docs("Sets a field only if it is missing.", &[FIELD, VALUE]),
    write("xhdel", Delete, delete::del).plain()
        .looks(AtNames).twin(Classic)
        .docs("Deletes fields.", &[FIELD.multiple()]),
    write("xhincrby", ReadUpdate, increment::by_integer).grows()
        .looks(AtValues).twin(Classic)
        .docs("Adds an integer to a field and keeps its deadline.", &[FIELD, integer("increment")]),
    write("xhincrbyfloat", ReadUpdate, increment::by_float).grows()
        .looks(AtValues).twin(Classic)
        .docs("Adds a decimal number to a field and keeps its deadline.", &[FIELD, argument("increment", Kind::Double)]),

    read("xhget", Read, read::get)
        .looks(AtValues).twin(Classic)
        .docs("Returns the value of a field.", &[FIELD]),
    read("xhmget", Read, read::mget)
        .looks(AtEachMention).twin(Classic)
        .docs("Returns the values of fields.", &[FIELD.multiple()]),
    read("xhexists", Inspect, read::exists)
        .looks(AtNames).twin(Classic)
        .docs("Tells whether a field is live.", &[FIELD]),
    read("xhstrlen", Inspect, read::strlen)
        .looks(AtValues).twin(Classic)
        .docs("Returns the length of a field's value.", &[FIELD]),
    read("xhlen", Inspect, read::len).costs("O(1), plus a step for each page that holds expired fields")
        .looks(AtAnyField).twin(Classic)
        .docs("Returns the number of live fields.", &[]),
    read("xhkeys", Read, read::keys).slow(WHOLE_HASH).tip(ORDER_VARIES)
        .looks(AtEveryField { names: true, values: false }).twin(Classic)
        .docs("Returns all field names.", &[]),
    read("xhvals", Read, read::values).slow(WHOLE_HASH).tip(ORDER_VARIES)
        .looks(AtEveryField { names: false, values: true }).twin(Classic)
        .docs("Returns all values.", &[]),
    read("xhgetall", Read, read::getall).slow(WHOLE_HASH).tip(ORDER_VARIES)
        .looks(AtEveryField { names: true, values: true }).twin(Classic).twin_takes(&[])
        .docs("Returns all fields and values, optionally with their time left.", &[flag("WITHPTTL").optional()]),
    read("xhrandfield", Read, random::run).slow("O(1) for each field returned").tip(VARIES)
        .looks(AtRandomFields).twin(Recent)
        .docs("Returns random fields.", random::ARGUMENTS),
    read("xhscan", Read, scan::run).slow("O(1) for each field visited").tip(VARIES)
        .looks(AtOnePage).twin(Classic)
        .docs("Returns the fields a few at a time.", scan::ARGUMENTS),

    write("xhdelex", Delete, delete::delex)
        .looks(AtValues)
        .docs("Deletes a field if its value passes a comparison.", &[FIELD, one_of("condition", &[IFEQ, IFNE]).optional()]),
    write("xhincrex", ReadUpdate, increx::run).grows()
        .looks(AtValues)
        .docs("Adds to a field within bounds and sets its deadline.", increx::ARGUMENTS),
    write("xhspend", Update, spend::run).grows()
        .looks(AtASecret)
        .docs("Checks a one-time code and deletes it if it is right, optionally counting wrong guesses.", spend::ARGUMENTS),
    write("xhexpireall", Update, all::expire).slow(WHOLE_HASH)
        .looks(AtAnyField)
        .docs("Changes the deadline of every field, or of those that match a pattern.", all::EXPIRE_ARGUMENTS),
    write("xhdelall", Delete, all::delete).slow(WHOLE_HASH)
        .looks(AtAnyField)
        .docs("Deletes every field, or those that match a pattern, optionally sparing some.", all::DELETE_ARGUMENTS),

    write("xhobjset", Update, object::set).grows().slow(LEAF_OR_WALK)
        .looks(AtPath)
        .docs("Stores JSON at a path, as one field for each leaf.", object::SET_ARGUMENTS),
    read("xhobjget", Read, object::get).slow(LEAF_OR_WALK)
        .looks(AtPath)
        .docs("Returns the value at a path as JSON.", &[object::PATH.optional()]),
    write("xhobjdel", Delete, object::delete).slow("O(N + M log M) for N fields, M of them under the path")
        .looks(AtAnyField)
        .docs("Deletes the value at a path.", &[object::PATH]),
    write("xhobjexpire", Update, object::expire).slow(LEAF_OR_WALK)
        .looks(AtPath)
        .docs("Changes the deadline of every leaf under a path.", &[object::PATH, TIME_OR_PERSIST]),
];

const _: () = assert_distinct(COMMANDS);
