"""The Lua scripts that read and change a log in Redis.

A log is a list of records, a string of their checksums at four bytes each, and a length. A trim
copies what it keeps to a spare list and string, which then change places with those in use. The
key of a trimmed log's length also has its first offset, and which pair of keys is in use.

If Redis is killed while it writes a script's commands to its file, it can keep the first few and
run them at its second restart, ahead of later ones that were made without them. So a script writes
by position, its change counts only once the length is set, and it always sets the length in full.
"""

# Every script begins with this. KEYS: the length, which format 1 did not keep, two pairs of a list
# and its checksums, and the snapshot. ARGV: the length at which this server last saw the log, and
# the checksum that it then ended with. A Redis that came back with less data fails the test, even
# if others have appended to it since.
_OPEN = """
-- Redis's own error for a command that it refuses to a script does not say which one it was.
local function call(command, ...)
    local reply = redis.pcall(command, ...)
    if type(reply) == 'table' and reply.err then
        error({err = reply.err .. ' (Redis refused ' .. command .. ', which Pickwise needs)'})
    end
    return reply
end
local function set_length(length, first, pair)
    call('SET', KEYS[1], first > 0 and string.format('%d %d %d', length, first, pair) or length)
end
local stated = call('GET', KEYS[1]) or call('STRLEN', KEYS[3]) / 4
local length, first, pair = string.match(stated, '^(%d+) (%d+) ([01])$')
length, first, pair = tonumber(length or stated), tonumber(first or 0), tonumber(pair or 0)
if not length or length % 1 > 0 or first > 0 and first >= length then return false end
local list, sums = KEYS[2 + 2 * pair], KEYS[3 + 2 * pair]
local spare_list, spare_sums = KEYS[4 - 2 * pair], KEYS[5 - 2 * pair]
local kept, listed, seen = length - first, call('LLEN', list), ARGV[1] - first
if math.min(listed, call('STRLEN', sums) / 4) < kept
    or length == 0 and listed + call('LLEN', spare_list) > 0 then return false end
if length > 0 and seen > math.min(first, 1)  -- a trim may have replaced the first record
    and (kept < seen or call('GETRANGE', sums, 4 * seen - 4, 4 * seen - 1) ~= ARGV[2]) then
    return false
end
"""

# Further ARGV: the offset and the count.
READ = f"""{_OPEN}
local start = math.max(ARGV[3] - first, 0)
local stop = math.min(start + ARGV[4], kept)
local records, packed = {{}}, ''
if start < stop then
    records = call('LRANGE', list, start, stop - 1)
    packed = call('GETRANGE', sums, 4 * start, 4 * stop - 1)
end
return {{records, packed, first, length, call('TIME')}}
"""

# Further KEYS: the weights, if any. Further ARGV: the offset, the checksums, the records, then the
# weights' names and values. The empty entries give LTRIM and DEL something to remove, or Redis
# would not record them.
APPEND = f"""{_OPEN}
if length ~= tonumber(ARGV[3]) then return 0 end
local last = 4 + #ARGV[4] / 4
call('RPUSH', list, '')
if kept > 0 then call('LTRIM', list, 0, kept - 1) else call('DEL', list) end
for i = 5, last do call('RPUSH', list, ARGV[i]) end
call('SETRANGE', sums, 4 * kept, ARGV[4])
if KEYS[7] then
    call('HSET', KEYS[7], '', '')
    call('DEL', KEYS[7])
    if last < #ARGV then call('HSET', KEYS[7], unpack(ARGV, last + 1)) end
end
set_length(length + last - 4, first, pair)
return 1
"""

# Further ARGV: the offset, then perhaps a new record for it and that record's checksum. A script
# that begins by deleting may go on at Redis's `maxmemory`.
TRIM = f"""{_OPEN}
local start = ARGV[3] - first
if start <= 0 or start >= kept then return 0 end
call('DEL', KEYS[6])
call('RPUSH', spare_list, '')
call('DEL', spare_list)
local copied = ARGV[4] and start + 1 or start
if ARGV[4] then call('RPUSH', spare_list, ARGV[4]) end
for _, record in ipairs(call('LRANGE', list, copied, kept - 1)) do
    call('RPUSH', spare_list, record)
end
call('SET', spare_sums, (ARGV[5] or '') .. call('GETRANGE', sums, 4 * copied, 4 * kept - 1))
set_length(length, first + start, 1 - pair)
return 1
"""

# Apart from TRIM, so that the old records go only once Redis has recorded the whole of it. The
# LTRIM changes nothing, but lets the rest run at `maxmemory`.
DROP_SPARE = f"""{_OPEN}
if call('LLEN', spare_list) == 0 then return 0 end
call('LTRIM', list, 0, -1)
set_length(length, first, pair)
call('DEL', spare_list, spare_sums)
return 1
"""

# Further ARGV: the snapshot's offset, and the snapshot.
SAVE_SNAPSHOT = f"""{_OPEN}
if length > 0 and (first == 0 or tonumber(ARGV[3]) > first) then call('SET', KEYS[6], ARGV[4]) end
return 1
"""
