-- One shard of the history. Every key begins with KEYS[1], whose hash tag keeps them on one node.
-- An entry has a kind, a user, a name and a stamp: when it was written, in microseconds, unique within the shard.
local base, call = KEYS[1], redis.call
local KINDS = { 'segments', 'live', 'conditions', 'rejections' }
local LATEST = { 'live', 'conditions', 'rejections' } -- named by device, and simply replaced
local HOUR_MS, SPARE = 3600000, 500

local function key(kind, user) return user and base .. kind .. ':' .. user or base .. kind end
local function member(user, name) return #user .. ':' .. user .. name end
local function parts(found)
  local length, rest = found:match('^(%d+):(.*)$')
  return rest:sub(1, length), rest:sub(length + 1)
end

-- Totals are gathered here, and written once for each hour at the end. A segment is history.py's `Stored`.
local hours = {}
local function count(segment, sign)
  local start_ms, mode, distance_m, duration_ms = unpack(segment, 2, 5)
  local hour = math.floor(start_ms / HOUR_MS)
  hours[hour] = hours[hour] or cmsgpack.unpack(call('HGET', key('totals'), hour) or cmsgpack.pack({}))
  local sum = hours[hour][mode] or { 0, 0, 0 }
  hours[hour][mode] = sum[1] + sign > 0
    and { sum[1] + sign, sum[2] + sign * distance_m, sum[3] + sign * duration_ms } or nil
end

local function save_totals()
  for hour, modes in pairs(hours) do
    if next(modes) then
      call('HSET', key('totals'), hour, cmsgpack.pack(modes))
      call('ZADD', key('hours'), hour, hour)
    else
      call('HDEL', key('totals'), hour)
      call('ZREM', key('hours'), hour)
    end
  end
end

local function put(kind, user, name, value, stamp)
  if call('HSET', key(kind, user), name, value) == 1 then call('ZADD', key('users'), 0, user) end
  call('ZADD', key(kind), stamp, member(user, name))
end

local function put_segment(user, id, segment, stamp)
  local old = call('HGET', key('segments', user), id)
  if old then
    old = cmsgpack.unpack(old)
    if old[1] >= segment[1] then return end
    count(old, -1)
  end
  count(segment, 1)
  put('segments', user, id, cmsgpack.pack(segment), stamp)
  call('ZADD', key('stamps', user), stamp, id)
  call('ZADD', key('starts', user), segment[2], id)
end

local function drop(kind, user, name)
  local old = kind == 'segments' and call('HGET', key(kind, user), name)
  if old then
    count(cmsgpack.unpack(old), -1)
    call('ZREM', key('stamps', user), name)
    call('ZREM', key('starts', user), name)
  end
  call('HDEL', key(kind, user), name)
  call('ZREM', key(kind), member(user, name))
  for _, other in ipairs(KINDS) do
    if call('EXISTS', key(other, user)) == 1 then return end
  end
  call('ZREM', key('users'), user)
end

local actions = {}

function actions.write(keep_us, entries)
  local time = call('TIME')
  local now = time[1] * 1e6 + time[2]
  local stamp = math.max(now, tonumber(call('GET', key('clock')) or 0))
  call('SET', key('clock'), string.format('%.0f', stamp)) -- first, since a full Redis refuses only a script's first write
  for _, entry in ipairs(entries.segments or {}) do
    stamp = stamp + 1
    put_segment(entry[1], entry[2], entry[3], stamp)
  end
  for _, kind in ipairs(LATEST) do
    for _, entry in ipairs(entries[kind] or {}) do
      stamp = stamp + 1
      put(kind, entry[1], entry[2], entry[3], stamp)
    end
  end
  for _, entry in ipairs(entries.erasures or {}) do -- these name nobody, so they are only an index
    stamp = stamp + 1
    call('ZADD', key('erasures'), 'NX', stamp, entry[3])
  end
  call('SET', key('clock'), string.format('%.0f', stamp))
  if keep_us > 0 then call('ZREMRANGEBYSCORE', key('erasures'), 0, now - keep_us) end
  for _, kind in ipairs(keep_us > 0 and KINDS or {}) do
    local most = #(entries[kind] or {}) + SPARE
    for _, found in ipairs(call('ZRANGEBYSCORE', key(kind), 0, now - keep_us, 'LIMIT', 0, most)) do
      drop(kind, parts(found))
    end
  end
  save_totals()
end

function actions.erase(user)
  for _, kind in ipairs(KINDS) do
    for _, name in ipairs(call('HKEYS', key(kind, user))) do drop(kind, user, name) end
  end
  save_totals()
end

-- Entries as stamp, name and value: up to `most` after a stamp, or before it if `backwards`.
function actions.read(kind, stamp, backwards, most, user)
  local entries = {}
  local function add(owner, name, at)
    entries[#entries + 1] = { tonumber(at), name, call('HGET', key(kind, owner), name) }
  end
  if user and kind ~= 'segments' then -- a user has few devices, so these need no index or paging
    for _, name in ipairs(call('HKEYS', key(kind, user))) do
      local at = call('ZSCORE', key(kind), member(user, name))
      if tonumber(at) > stamp then add(user, name, at) end
    end
    return entries
  end
  local index = user and key('stamps', user) or key(kind)
  local found = backwards and call('ZREVRANGEBYSCORE', index, stamp - 1, 0, 'WITHSCORES', 'LIMIT', 0, most)
    or call('ZRANGEBYSCORE', index, stamp + 1, 'inf', 'WITHSCORES', 'LIMIT', 0, most)
  for i = 1, #found, 2 do
    local owner, name = user, found[i]
    if not user then owner, name = parts(name) end
    add(owner, name, found[i + 1])
  end
  return entries
end

-- Segments and erasures, up to `most` of each, as of one moment so that they can share a cursor.
function actions.news(stamp, most, user)
  local entries = actions.read('segments', stamp, false, most, user)
  local found = call('ZRANGEBYSCORE', key('erasures'), stamp + 1, 'inf', 'WITHSCORES', 'LIMIT', 0, most)
  for i = 1, #found, 2 do entries[#entries + 1] = { tonumber(found[i + 1]), '', found[i] } end
  return entries
end

return actions[ARGV[1]](unpack(cmsgpack.unpack(ARGV[2])))
