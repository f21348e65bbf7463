# Picks the disk for the image out of a list, by the hints of $lookup's node.
def gib: 1024 * 1024 * 1024;

def compare($operator; $wanted):
  if $operator == "<in>" then contains($wanted)
  elif $operator == ">=" or $operator == "=" then . >= $wanted
  elif $operator == "<=" then . <= $wanted
  elif $operator == ">" then . > $wanted
  elif $operator == "<" then . < $wanted
  elif $operator == "!=" then . != $wanted
  else . == $wanted end;

def satisfies($hint; parse):
  . as $value
  | ($hint | tostring | ascii_downcase) as $text
  | if $text | startswith("<or>") then
      any($text | splits(" *<or> *") | select(. != ""); parse == $value)
    else
      ($text | capture("^(s(?=[=!<>]))?(?<operator><in>|[=!<>]=|[=<>])? *(?<operand>.*)$")) as $parts
      | compare($parts.operator; $parts.operand | parse)
    end;

def matches($name; $hint):
  if $name == "size" then .size / gib | satisfies($hint; tonumber)
  elif $name == "rotational" then .rotational == ($hint | tostring | test("^(t|y|on|1)"; "i"))
  else .[$name] != null and (.[$name] | ascii_downcase | satisfies($hint; .)) end;

($lookup[0].node | .instance_info.root_device // .properties.root_device) as $hints
| if $hints then map(select(. as $disk | all($hints | to_entries[]; . as $hint | $disk | matches($hint.key; $hint.value))))
  else map(select(.size >= 4 * gib)) | sort_by(.size, .name) end
| .[0].name // empty
