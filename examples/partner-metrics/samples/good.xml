<partner id="41">
  <date>202603020930</date>
  <code>200</code>
  <time>1250</time>
</partner>
