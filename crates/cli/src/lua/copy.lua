-- ARGV[4] and ARGV[5] are the value and deadline of a flat key in another slot.
return answer(place(ARGV[4], tonumber(ARGV[5])))
