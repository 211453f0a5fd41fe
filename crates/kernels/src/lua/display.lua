-- `display`, and a cell's result as data by MIME type.
local values, publish = ...
local clean, field_of, show = values.clean, values.field_of, values.show
local next, type, concat, pack = next, type, table.concat, table.pack

local DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
local function base64(bytes)
  return (bytes:gsub("..?.?", function(group)
    local bits, digits = (">I3"):unpack(group .. "\0\0"), {}
    for place = 1, 4 do
      local digit = (bits >> (24 - 6 * place) & 63) + 1
      digits[place] = place <= #group + 1 and DIGITS:sub(digit, digit) or "="
    end
    return concat(digits)
  end))
end

local function encoded(data)
  local copy = {}
  for kind, content in next, type(data) == "table" and data or { data } do
    if type(kind) ~= "string" then
      error("what is displayed has to be a table of data by MIME type", 0)
    end
    local is_binary = kind == "application/pdf" or kind:match("^image/") and kind ~= "image/svg+xml"
    copy[kind] = type(content) ~= "string" and content or is_binary and base64(content) or clean(content)
  end
  return copy
end

local function bundle(...)
  local given, texts = pack(...), {}
  local rich = given.n == 1 and field_of(..., "__display")
  for index = 1, given.n do
    texts[index] = clean(show(given[index], true))
  end
  local data = rich and encoded(rich(...)) or {}
  data["text/plain"] = data["text/plain"] or concat(texts, "\t")
  return data
end

local function send(data, options)
  options = options or {}
  if options.update and not options.id then
    error("an update needs the id of what it replaces", 0)
  end
  local content = { data = data, metadata = options.metadata or {}, transient = { display_id = options.id } }
  publish(options.update and "update_display_data" or "display_data", content)
end

display = setmetatable({
  data = function(data, options) send(encoded(data), options) end,
  clear = function(wait) publish("clear_output", { wait = wait == true }) end,
}, { __call = function(_, value, options) send(bundle(value), options) end })
for name, kind in next, { html = "text/html", markdown = "text/markdown", latex = "text/latex", svg = "image/svg+xml", png = "image/png" } do
  display[name] = function(content, options)
    if type(content) ~= "string" then
      error(("display.%s takes a string, and not a %s value"):format(name, type(content)), 2)
    end
    send(encoded({ [kind] = content, ["text/plain"] = "<" .. kind .. ">" }), options)
  end
end

return bundle
