-- Values as text. Like its neighbours it keeps its own hold on standard functions, which a cell may replace.
local ipairs, next, rawget, tostring, type = ipairs, next, rawget, tostring, type
local concat, sort, metatable_of = table.concat, table.sort, debug.getmetatable

local MAX_ITEMS, MAX_DEPTH, WIDTH = 100, 5, 80
local NAME = "^[%a_][%w_]*$"
local KEYWORDS = {}
for word in ([[and break do else elseif end false for function goto if in local nil not or
  repeat return then true until while]]):gmatch("%a+") do
  KEYWORDS[word] = true
end

local function field_of(value, name)
  local metatable = metatable_of(value)
  return metatable and rawget(metatable, name)
end

local function quoted(text)
  local escaped = ("%q"):format(text):gsub("\\\n", "\\n")
  return utf8.len(text) and escaped or (escaped:gsub("[\128-\255]", function(byte)
    return ("\\x%02X"):format(byte:byte())
  end))
end

local function before(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  elseif type(a) == "number" or type(a) == "string" then
    return a < b
  end
  return ("%p"):format(a) < ("%p"):format(b)
end

-- The elements first, and at most `limit` of the other keys, in order.
local function keys_of(value, limit)
  local keys, others = {}, {}
  while #keys < limit and rawget(value, #keys + 1) ~= nil do
    keys[#keys + 1] = #keys + 1
  end
  for key in next, value do
    if #keys + #others >= limit then
      break
    elseif keys[key] == nil then
      others[#others + 1] = key
    end
  end
  sort(others, before)
  return table.move(others, 1, #others, #keys + 1, keys), #keys - #others
end

-- Only with `may_call` does it use `__tostring`.
local function show(value, may_call, depth, path)
  depth, path = depth or 0, path or {}
  if type(value) == "string" then
    return quoted(value)
  elseif field_of(value, "__tostring") and may_call or type(value) ~= "table" and not metatable_of(value) then
    return tostring(value)
  elseif type(value) ~= "table" then
    return ("%s: %p"):format(type(value), value)
  elseif path[value] or depth >= MAX_DEPTH then
    return path[value] and "<cycle>" or "{...}"
  end
  path[value], path.room = true, path.room or 100 * MAX_ITEMS
  local items, keys, elements = {}, keys_of(value, MAX_ITEMS + 1)
  for index, key in ipairs(keys) do
    path.room = path.room - 1
    if index > MAX_ITEMS or path.room < 0 then
      items[index] = "..."
      break
    end
    local is_name = type(key) == "string" and key:match(NAME) and not KEYWORDS[key]
    local label = index <= elements and "" or is_name and key .. " = " or "[" .. show(key, may_call, MAX_DEPTH) .. "] = "
    items[index] = label .. show(rawget(value, key), may_call, depth + 1, path)
  end
  path[value] = nil
  local line, indent = concat(items, ", "), "\n" .. ("  "):rep(depth)
  if #line + 2 * depth <= WIDTH or #items == elements and not line:find("{") then
    return "{" .. line .. "}"
  end
  return "{" .. indent .. "  " .. concat(items, "," .. indent .. "  ") .. indent .. "}"
end

local function clean(text)
  return utf8.len(text) and text or quoted(text)
end

return {
  KEYWORDS = KEYWORDS, MAX_DEPTH = MAX_DEPTH, NAME = NAME,
  clean = clean, field_of = field_of, keys_of = keys_of, show = show,
}
