-- The standard streams, which lead to the notebook.
local write, ask = ...
local error, select, tonumber, tostring, type = error, select, tonumber, tostring, type
local concat, pack, unpack, number_type = table.concat, table.pack, table.unpack, math.type
local stdin, stdout, stderr = io.stdin, io.stdout, io.stderr

function _G.print(...)
  local values = pack(...)
  for index = 1, values.n do
    values[index] = tostring(values[index])
  end
  write(false, concat(values, "\t", 1, values.n) .. "\n")
end

local methods = getmetatable(stdout).__index
local write_file, read_file, lines_of_file, lines_of_path = methods.write, methods.read, methods.lines, io.lines
local input, output = io.input, io.output

function methods.write(file, ...)
  if file ~= stdout and file ~= stderr then
    return write_file(file, ...)
  end
  local values = pack(...)
  for index = 1, values.n do
    local kind = type(values[index])
    if kind ~= "string" and kind ~= "number" then
      error(("bad argument #%d to 'write' (string expected, got %s)"):format(index, kind), 2)
    elseif number_type(values[index]) == "float" then
      -- Unlike `concat`, Lua's own `write` adds no `.0`.
      values[index] = ("%.14g"):format(values[index])
    end
  end
  write(file == stderr, concat(values))
  return file
end

function io.write(...)
  return methods.write(output(), ...)
end

-- Input. Each line is a prompt.

local unread = ""

local function fill()
  -- If the wait is interrupted, what this read has gathered goes too.
  local gathered = unread
  unread = ""
  local line = ask("")
  unread = gathered .. (line and line .. "\n" or "")
  return line
end

local function take(length)
  local taken = unread:sub(1, length)
  unread = unread:sub(length + 1)
  return taken
end

local function read_one(format)
  format = type(format) == "string" and format:match("^%*?(.)") or format
  if format == "a" then
    while fill() do end
    return take(#unread)
  elseif unread == "" and not fill() then
    return nil
  elseif type(format) == "number" then
    return take(format)
  elseif format == "n" then
    return tonumber(take(#unread:match("^%s*%S*[ \t]*\n?")))
  elseif format ~= "l" and format ~= "L" then
    error("bad argument to 'read' (invalid format)", 3)
  end
  return take(unread:find("\n")):sub(1, format == "l" and -2 or -1)
end

function methods.read(file, ...)
  if file ~= stdin then
    return read_file(file, ...)
  end
  local values = select("#", ...) > 0 and pack(...) or pack("l")
  for index = 1, values.n do
    values[index] = read_one(values[index])
    if values[index] == nil then
      return unpack(values, 1, index)
    end
  end
  return unpack(values, 1, values.n)
end

function methods.lines(file, ...)
  local formats = pack(...)
  return file ~= stdin and lines_of_file(file, ...) or function()
    return methods.read(file, unpack(formats, 1, formats.n))
  end
end

function io.read(...)
  return methods.read(input(), ...)
end

function io.lines(path, ...)
  if path then
    return lines_of_path(path, ...)
  end
  return methods.lines(input(), ...)
end

function _G.input(prompt)
  return ask(tostring(prompt or ""))
end

local is_warning = false
function _G.warn(first, ...)
  if first == "@on" or first == "@off" then
    is_warning = first == "@on"
  elseif is_warning then
    write(true, "Lua warning: " .. concat({ first, ... }) .. "\n")
  end
end

function os.exit()
  error("os.exit would end the kernel; shut that down from the notebook", 2)
end
