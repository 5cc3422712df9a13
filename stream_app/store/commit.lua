-- One partition's commit: all of it, or nothing if another worker has written since we last did.
-- Redis does not roll back, but it refuses only a script's first write when it is out of memory.
local head, journal, tracks, timers = unpack(KEYS)
local format, expected, fence, offset, outbox, entry, entries = unpack(ARGV, 1, 7)

local found = redis.call('HGET', head, 'fence') or ''
if found == fence then return 1 end -- done already; the reply was lost
if found ~= expected then return 0 end

redis.call('HSET', head, 'format', format, 'fence', fence, 'offset', offset, 'outbox', outbox)
if entry ~= '' then redis.call('RPUSH', journal, entry) end
if entries == '0' then redis.call('UNLINK', journal) else redis.call('LTRIM', journal, -entries, -1) end
for i = 8, #ARGV, 3 do
  local track, saved, due = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  if saved == '' then redis.call('HDEL', tracks, track) else redis.call('HSET', tracks, track, saved) end
  if due == 'inf' then redis.call('ZREM', timers, track) else redis.call('ZADD', timers, due, track) end
end
return 1
