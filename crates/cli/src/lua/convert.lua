-- Converts one key, if it has one of the types that are asked for. Replies with the outcome, the
-- type that it had, a number of fields or members that the outcome explains, and a bad score or ''.
local arguments = require('arguments')
local key_type = require('key_type')
local native_hash = require('native_hash')
local scores = require('scores')
local to_native = require('to_native')

local args = arguments.read({
  key = arguments.key,
  dry_run = arguments.flag,
  has_native_expiry = arguments.flag,
  -- What becomes of fields and members whose deadlines the server's own types cannot hold.
  expiring = arguments.one_of({ 'refuse', 'delete', 'persist' }),
  to_sorted_set = arguments.flag,
  ms_per_score = arguments.number,
  -- The score of a member with no deadline.
  never = arguments.bytes,
  max_members = arguments.number,
  delete_expired_keys = arguments.flag,
}, {
  from = arguments.bytes,
  -- Never read. `Options::request` says why it is given.
  missing_key = arguments.key,
})

local function from_native_hash()
  if args.dry_run then
    local too_far = args.has_native_expiry and native_hash.has_too_far_deadline(args.key)
    return too_far and 'deadline_too_far' or 'converted'
  end
  local outcome, failure = native_hash.convert(args.key, args.has_native_expiry)
  return failure or outcome
end

local function from_native_set()
  local reply = args.dry_run or redis.pcall('XHCONVERT', args.key, 'FROMSET')
  return type(reply) == 'table' and reply or 'converted'
end

local conversions = {
  [key_type.NATIVE_HASH] = from_native_hash,
  [key_type.NATIVE_SET] = from_native_set,
  [key_type.SORTED_SET] = scores.to_xset,
  [key_type.XHASH] = to_native.hash,
  [key_type.XSET] = to_native.set,
}

local found = key_type.of(args.key)
if not arguments.one_of(args.from)(found) then return { 'other_type', found, 0, '' } end
local convert = args.to_sorted_set and scores.to_sorted_set or conversions[found]
local outcome, number, score = convert(args, found)
if type(outcome) == 'table' then return outcome end
return { outcome, found, number or 0, score or '' }
