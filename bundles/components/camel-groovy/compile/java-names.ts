// Names that belong to Java or Groovy. They tell what is not supported from what may be the user's own.

const namesIn = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** The classes that a script has without an import. */
export const JAVA_CLASSES = namesIn(`
  AbstractCollection AbstractFactory AbstractList AbstractMap AbstractQueue AbstractSequentialList AbstractSet
  AdaptingMetaClass AntBuilder Appendable ArrayDeque ArrayList Arrays Authenticator AutoCloseable Base64
  BenchmarkInterceptor Binding BitSet Boolean BufferedInputStream BufferedIterator BufferedOutputStream BufferedReader
  BufferedWriter Buildable BuilderSupport Byte ByteArrayInputStream ByteArrayOutputStream CacheRequest CacheResponse
  Calendar Category CharArrayReader CharArrayWriter CharSequence Character CharsetToolkit Class ClassLoader ClassValue
  Cloneable Closeable Closure ClosureComparator ClosureInvokingMethod Collection Collections Comparable Comparator
  Compiler ConfigBinding ConfigObject ConfigSlurper Console ContentHandler ContentHandlerFactory CookieHandler
  CookieManager CookiePolicy CookieStore Currency DataInput DataInputStream DataOutput DataOutputStream DatagramPacket
  DatagramSocket DatagramSocketImpl DatagramSocketImplFactory Date Delegate DelegatesTo DelegatingMetaClass
  DelegatingScript Deprecated Deque Dictionary Double DoubleSummaryStatistics EmptyRange Enum EnumMap EnumSet
  Enumeration Eval EventListener EventListenerProxy EventObject Expando ExpandoMetaClass
  ExpandoMetaClassCreationHandle Externalizable Factory FactoryBuilderSupport File FileDescriptor FileFilter
  FileInputStream FileNameByRegexFinder FileNameMap FileOutputStream FilePermission FileReader FileTreeBuilder
  FileWriter FilenameFilter FilterInputStream FilterOutputStream FilterReader FilterWriter Float Flushable Formattable
  FormattableFlags Formatter FunctionalInterface GString GeneratedGroovyProxy Grab GrabConfig GrabExclude GrabResolver
  Grapes GregorianCalendar GroovyCallable GroovyClassLoader GroovyCodeSource GroovyCollections GroovyInterceptable
  GroovyObject GroovyObjectSupport GroovyResourceLoader GroovyScriptEngine GroovyShell GroovySystem Groovydoc HashMap
  HashSet Hashtable HexFormat HttpCookie HttpURLConnection IDN IFileNameFinder IdentityHashMap IndentPrinter
  Inet4Address Inet6Address InetAddress InetSocketAddress InheritableThreadLocal InputStream InputStreamReader
  IntRange IntSummaryStatistics Integer Interceptor InterfaceAddress Iterable Iterator JarURLConnection Lazy
  LineNumberInputStream LineNumberReader LinkedHashMap LinkedHashSet LinkedList List ListIterator ListResourceBundle
  ListWithDefault Locale Long LongSummaryStatistics Map MapEntry MapWithDefault Math MetaArrayLengthProperty
  MetaBeanProperty MetaClass MetaClassImpl MetaClassRegistry MetaClassRegistryChangeEvent
  MetaClassRegistryChangeEventListener MetaExpandoProperty MetaMethod MetaObjectProtocol MetaProperty Mixin Module
  ModuleLayer MulticastSocket MutableMetaClass NamedValue NavigableMap NavigableSet NetPermission NetworkInterface
  Newify Node NodeBuilder NodeList NodePrinter NonEmptySequence Number NumberRange Object ObjectGraphBuilder
  ObjectInput ObjectInputFilter ObjectInputStream ObjectInputValidation ObjectOutput ObjectOutputStream ObjectRange
  ObjectStreamClass ObjectStreamConstants ObjectStreamField Objects Observable ObservableList ObservableMap
  ObservableSet Observer Optional OptionalDouble OptionalInt OptionalLong OrderBy OutputStream OutputStreamWriter
  Override Package PasswordAuthentication PermutationGenerator PipedInputStream PipedOutputStream PipedReader
  PipedWriter PrimitiveIterator PrintStream PrintWriter PriorityQueue Process ProcessBuilder ProcessHandle Properties
  PropertyAccessInterceptor PropertyPermission PropertyResourceBundle PropertyValue ProtocolFamily Proxy
  ProxyGenerator ProxyMetaClass ProxySelector PushbackInputStream PushbackReader Queue Random RandomAccess
  RandomAccessFile Range Readable Reader Record Reference ResourceBundle ResourceConnector ResponseCache Runnable
  Runtime RuntimePermission SafeVarargs Scanner Script SecureCacheResponse SecurityManager Sequence
  SequenceInputStream Serial Serializable SerializablePermission ServerSocket ServiceLoader Set Short SimpleTimeZone
  Singleton Socket SocketAddress SocketImpl SocketImplFactory SocketOption SocketOptions SocketPermission SortedMap
  SortedSet Spliterator Spliterators SplittableRandom SpreadMap Stack StackTraceElement StackWalker
  StandardProtocolFamily StandardSocketOptions StreamTokenizer StrictMath String StringBuffer StringBufferInputStream
  StringBuilder StringJoiner StringReader StringTokenizer StringWriter SuppressWarnings System Thread ThreadGroup
  ThreadLocal TimeZone Timer TimerTask TracingInterceptor TreeMap TreeSet Tuple Tuple0 Tuple1 Tuple10 Tuple11 Tuple12
  Tuple13 Tuple14 Tuple15 Tuple16 Tuple2 Tuple3 Tuple4 Tuple5 Tuple6 Tuple7 Tuple8 Tuple9 URI URL URLClassLoader
  URLConnection URLDecoder URLEncoder URLPermission URLStreamHandler URLStreamHandlerFactory UUID
  UnixDomainSocketAddress Vector Void WeakHashMap Writable Writer XmlNodePrinter XmlParser
`);

/** The methods of strings, collections, numbers, dates, files and messages that the library does not have. */
export const JAVA_METHODS = namesIn(`
  addAttachment addShutdownHook addSuppressed adjustInto andNot andThen andThenSelf appendCodePoint appendNode
  appendReplacement appendTail asCollection asImmutable asReversed asString asSynchronized asUnmodifiable asWritable
  atTime available bitCount bitLength breadthFirst bufferedIterator build by byteValue byteValueExact canExecute
  canRead canWrite capacity charValue chars childNodes chop clearBit close codePointBefore codePointCount codePoints
  collectNested collectReplacements combinations compose composeSelf compute computeIfPresent copyWith createNewFile
  createParentDirectories createProducerTemplate curry datesUntil declareNamespace dehydrate deleteDir deleteOnExit
  denormalize describeConstable directorySize divideAndRemainder divideToIntegralValue dump eachByte eachCombination
  eachDir eachDirMatch eachDirRecurse eachFile eachFileMatch eachFileRecurse eachObject eachPermutation ensureCapacity
  equalsIgnoreZeroSign execute exists expand expandLine fillInStackTrace filterLine findIndexValues flipBit gcd
  getAbsoluteFile getAbsolutePath getAttachment getAttachments getCanonicalFile getCanonicalPath getChronology
  getDateString getDateTimeString getDayOfWeek getDayOfYear getDeclaredField getDeclaredMethod getDelegate
  getDocumentElement getElementsByTagName getFreeSpace getFromEndpoint getFromInt getInclusive getInclusiveLeft
  getInclusiveRight getLong getLowestSetBit getMaximumNumberOfParameters getMetaClass getMetaPropertyValues getMethod
  getNano getParameterTypes getParentFile getProperty getResolveStrategy getResource getResourceAsStream getStackTrace
  getSuppressed getTextContent getThisObject getTimeString getTimezoneOffset getToInt getTotalSpace getUnitOfWork
  getUsableSpace getZoneId getZoneOffset groupEntriesBy hasAnchoringBounds hasGroup hasProperty hasTransparentBounds
  hitEnd identity implies indent initCause inits inspect intValueExact intern invokeMethod isAbsolute isAtLeast
  isDirectory isFile isHidden isLeapYear isNotCase isProbablePrime isReverse isSupported isWhitespace iterator
  lastModified lengthOfMonth lengthOfYear lines listFiles listIterator localText longValueExact lookingAt
  lookupNamespace mark markSupported matchesPartially memoize memoizeAtLeast memoizeAtMost memoizeBetween metaClass
  minusNanos mkdir mkdirs modInverse modPow ncurry newDataInputStream newDataOutputStream newInputStream newInstance
  newObjectInputStream newObjectOutputStream newOutputStream newPrintWriter newReader newWriter nextProbablePrime
  nodeIterator not notify notifyAll numberAwareCompareTo offsetByCodePoints parallelStream parents permutations
  plusNanos pop printStackTrace printf push query range rcurry read readBytes readNBytes region regionEnd
  regionMatches regionStart rehydrate relativePath renameTo replaceBody replaceNode requireEnd resolveConstantDesc
  respondsTo results run scaleByPowerOfTen serialize setBit setBytes setCharAt setDate setDelegate setDirective
  setExecutable setHours setIndex setLastModified setMetaClass setMinutes setMonth setReadOnly setReadable
  setResolveStrategy setSeconds setStackTrace setText setTime setWritable setYear shiftLeft shiftRight shortValue
  shortValueExact shuffle shuffled skip skipNBytes splitEachLine spliterator spread sqrt sqrtAndRemainder stream
  subListBorders subsequences swap tails testBit toArrayString toBigIntegerExact toByteArray toCalendar toCharacter
  toDate toDayOfWeek toEngineeringString toEpochDay toGMTString toListString toLocalTime toLocaleString toMapString
  toMatchResult toMonth toMonthDay toOffsetDateTime toOffsetTime toPath toShort toSpreadMap toURI toURL toYear
  toYearMonth toZonedDateTime tr trampoline transferTo transform translateEscapes traverse trimToSize ulp unaryMinus
  unaryPlus unexpand unexpandLine union unscaledValue until updated use useAnchoringBounds usePattern
  useTransparentBounds wait withCloseable withDataInputStream withDataOutputStream withDayOfMonth withDayOfYear
  withEagerDefault withEarlierOffsetAtOverlap withFixedOffsetZone withFormatter withHour withInputStream
  withLaterOffsetAtOverlap withLazyDefault withMinute withMonth withNano withObjectInputStream withObjectOutputStream
  withOutputStream withPrintWriter withReader withSecond withStream withTraits withWriter withWriterAppend withYear
  withZoneSameLocal write writeTo
`);
