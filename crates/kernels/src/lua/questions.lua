-- Completion, inspection and the list of variables. No metamethod runs for them.
local values = ...
local KEYWORDS, MAX_DEPTH, NAME = values.KEYWORDS, values.MAX_DEPTH, values.NAME
local clean, field_of, keys_of, show = values.clean, values.field_of, values.keys_of, values.show
local G, ipairs, next, rawget, type = _G, ipairs, next, rawget, type
local concat, insert, sort = table.concat, table.insert, table.sort
local describe_function, open = debug.getinfo, io.open

-- The tables in which a value's fields are sought.
local function layers_of(value)
  local layers = { type(value) == "table" and value or nil }
  while #layers < 16 and type(field_of(value, "__index")) == "table" do
    value = field_of(value, "__index")
    insert(layers, value)
  end
  return layers
end

local function find(path)
  local value = G
  for name in path:gmatch("[%w_]+") do
    local found
    for _, layer in ipairs(layers_of(value)) do
      if found == nil then
        found = rawget(layer, name)
      end
    end
    value = found
  end
  return value
end

-- The name with its dots and colons that `text` ends in. Concatenation is no part of it.
local function path_ending(text)
  return (text:sub(-256):match("[%w_.:]*$"):gsub("^.*%.%.", ""))
end

local function complete(text)
  local path = path_ending(text)
  local owner, stem = path:match("^(.-)([%w_]*)$")
  local kinds, words, listed = {}, {}, {}
  for word in next, owner == "" and KEYWORDS or {} do
    kinds[word] = "keyword"
  end
  for _, layer in ipairs(owner:match("^[.:]") and {} or layers_of(find(owner))) do
    for key, value in next, layer do
      if type(key) == "string" and key:match(NAME) and (type(value) == "function" or owner:sub(-1) ~= ":") then
        kinds[key] = kinds[key] or type(value)
      end
    end
  end
  for word in next, kinds do
    words[#words + 1] = word:sub(1, #stem) == stem and word or nil
  end
  sort(words)
  for index, word in ipairs(words) do
    listed[index] = kinds[word]
  end
  return #text - #stem, words, listed
end

local function source_of(info)
  local file, lines, number = info.source:sub(1, 1) == "@" and open(info.source:sub(2)), {}, 0
  for line in file and file:lines() or function() end do
    number = number + 1
    lines[#lines + 1] = number >= info.linedefined and number <= info.lastlinedefined and line or nil
  end
  return file and file:close() and "\n\n" .. concat(lines, "\n") or ""
end

local function inspect(code, cursor, is_detailed)
  local head = code:sub(1, cursor + #code:match("^[%w_]*", cursor + 1))
  local path = path_ending(head)
  if find(path) == nil or path == "" then
    -- Among a call's arguments, it is the function that is meant.
    path = path_ending(head:sub(-256):match("^(.-)%s*%([^()]*$") or "")
  end
  local value = find(path)
  if path == "" or value == nil then
    return nil
  elseif type(value) ~= "function" then
    return ("%s: %s\n%s"):format(path, type(value), show(value))
  end
  local info, parameters = describe_function(value, "Su"), {}
  if info.what == "C" or info.source == describe_function(1, "S").source then
    return ("function %s(...)\nbuilt in"):format(path)
  end
  for index = 1, info.nparams do
    parameters[index] = debug.getlocal(value, index)
  end
  parameters[#parameters + 1] = info.isvararg and "..." or nil
  local text = ("function %s(%s)\ndefined at %s:%d"):format(path, concat(parameters, ", "), info.source:sub(2), info.linedefined)
  return is_detailed and text .. source_of(info) or text
end

local stock, shelf, last_key = {}, {}, 0

local function note_stock()
  for name, value in next, G do
    stock[name] = value
  end
end

local function variables(parent, start, count)
  local owner, listed = shelf[parent], {}
  if not parent then
    owner, shelf = {}, setmetatable({}, { __mode = "v" })
    for name, value in next, G do
      if stock[name] ~= value then
        owner[name] = value
      end
    end
  end
  local keys = keys_of(owner or {}, start + count)
  for index = start + 1, #keys do
    local key, value = keys[index], rawget(owner, keys[index])
    local text = show(value, false, MAX_DEPTH - 1):gsub("\n%s*", " ")
    local name = type(key) == "string" and clean(key) or "[" .. show(key, false, MAX_DEPTH) .. "]"
    local variable = { name = name, type = type(value), value = text:sub(1, (utf8.offset(text, 201) or 0) - 1) }
    if type(value) == "table" and next(value) ~= nil then
      last_key = last_key + 1
      shelf[last_key], variable.children = value, { handle = { 1, last_key }, count = 1 }
    end
    listed[#listed + 1] = variable
  end
  return listed
end

return { complete = complete, inspect = inspect, note_stock = note_stock, variables = variables }
