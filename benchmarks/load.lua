-- For wrk. Each request is the file REQUEST with %d replaced by a counter; each response must hold EXPECT.
local ffi = require "ffi"
ffi.cdef "typedef struct { long seconds, nanos; } moment; int clock_gettime(int, moment *);"
local moment = ffi.new "moment"
local function now_ms()
  ffi.C.clock_gettime(1, moment)
  return tonumber(moment.seconds) * 1e3 + tonumber(moment.nanos) / 1e6
end

local head, body = io.open(os.getenv "REQUEST", "rb"):read("*a"):match "^(.-)\r\n\r\n(.*)$"
local expected, sent, sent_at, threads = os.getenv "EXPECT", 0, 0, {}
good, bad, example, times = 0, 0, "", {}

function setup(thread) threads[#threads + 1] = thread end

function request()
  sent = sent + 1
  local filled = body:gsub("%%d", sent)
  sent_at = now_ms()
  return head .. "\r\nContent-Length: " .. #filled .. "\r\n\r\n" .. filled
end

function response(status, _, text)
  times[#times + 1] = now_ms() - sent_at -- A request's own time only with one connection.
  if status == 200 and text:find(expected, 1, true) and not text:find('"isError":true', 1, true) then
    good = good + 1
  else
    bad, example = bad + 1, status .. " " .. text:sub(1, 300)
  end
end

function done(summary, latency)
  local thread, errors = threads[1], summary.errors
  local sorted = thread:get "times"
  table.sort(sorted)
  print(string.format("RESULT %d %d %f %f %f %f %s",
    thread:get "good", thread:get "bad" + errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration / 1e6, sorted[math.ceil(#sorted * 0.5)] or 0, sorted[math.ceil(#sorted * 0.99)] or 0,
    latency.max / 1e3, thread:get "example"))
end
